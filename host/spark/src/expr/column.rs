use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Expr, Kind};
use crate::types::Type;

/// A column of a plan. It is known by its identity, and its name is only for people.
#[derive(Clone, Debug)]
pub struct Column(Arc<Definition>);

#[derive(Debug)]
struct Definition {
    id: u64,
    name: String,
    data_type: Type,
}

impl Column {
    pub fn new(name: impl Into<String>, data_type: Type) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(Arc::new(Definition { id: NEXT.fetch_add(1, Relaxed), name: name.into(), data_type }))
    }

    /// The same name and type, under an identity that only this number decides.
    pub(super) fn numbered(&self, number: u64) -> Self {
        let id = number | 1 << 63;
        Self(Arc::new(Definition { id, name: self.name().into(), data_type: self.data_type().clone() }))
    }

    /// Another column of the same name and type.
    pub fn fresh(&self) -> Self {
        Self::new(self.name(), self.data_type().clone())
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn data_type(&self) -> &Type {
        &self.0.data_type
    }

    pub fn expr(&self) -> Expr {
        Expr::new(Kind::Column(self.clone()), Vec::new(), self.data_type().clone())
    }
}

impl PartialEq for Column {
    fn eq(&self, other: &Self) -> bool {
        self.0.id == other.0.id
    }
}

impl Eq for Column {}

impl Ord for Column {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.id.cmp(&other.0.id)
    }
}

impl PartialOrd for Column {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Column {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.id.hash(state);
    }
}
