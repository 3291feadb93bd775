//! OpenAI's Chat Completions protocol, which most providers speak with small differences.

pub(super) mod request;
pub(super) mod stream;
