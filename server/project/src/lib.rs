//! One open workspace: all that a front end calls.
