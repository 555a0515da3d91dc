//! The streaming client for OpenAI-compatible models.
