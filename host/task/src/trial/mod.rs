//! Dry runs that go further than the unread rows: back over the last commits, and with two versions of a component.

mod difference;
mod rewind;
