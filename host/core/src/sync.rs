use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic becomes an error of its own task, so it need not spread to whoever takes the lock next.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
