//! OpenAI's Responses protocol.

pub(super) mod request;
pub(super) mod stream;
