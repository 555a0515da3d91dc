//! Tests that drive the real executable, with a scripted model over real HTTP.

mod support;

mod mcp;
mod turns;
mod wire;
