//! Workspace paths, reading, searching and text edits.
