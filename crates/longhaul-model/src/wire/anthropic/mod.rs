//! Anthropic's Messages protocol.

pub(super) mod request;
pub(super) mod stream;
