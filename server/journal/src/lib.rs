//! The events of a session and their SQLite store.
