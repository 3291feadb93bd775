//! The rule for the names of users, tokens and MCP servers.

use crate::error::{ApiError, ApiResult};

const MAX_NAME_CHARACTERS: usize = 64;

/// Returns `name` trimmed, if it is valid.
pub(super) fn checked_name(name: &str) -> ApiResult<String> {
    let name = name.trim();
    let has_valid_length = (1..=MAX_NAME_CHARACTERS).contains(&name.chars().count());
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || " .-_@+'()".contains(letter));
    if !has_valid_length || !is_plain {
        return Err(ApiError::bad_request(format!(
            "A name has from 1 to {MAX_NAME_CHARACTERS} letters, digits, spaces or any of .-_@+'()"
        )));
    }
    Ok(name.to_owned())
}

pub(super) fn name_is_taken() -> ApiError {
    ApiError::conflict("That name is taken.")
}
