//! The names that an artifact may have.

const MAX_NAME_BYTES: usize = 200;

/// A name must do as a file's on every platform, since users save artifacts under it.
pub fn check_artifact_name(name: &str) -> Result<(), String> {
    let stem = name.split('.').next().unwrap_or_default().to_ascii_lowercase();
    // Windows keeps these names for devices.
    let is_device = matches!(
        stem.as_bytes(),
        b"con" | b"prn" | b"aux" | b"nul" | [b'c', b'o', b'm', b'0'..=b'9'] | [b'l', b'p', b't', b'0'..=b'9']
    );
    let is_plain = !name.contains(|letter: char| letter.is_control() || r#"/\:*?"<>|"#.contains(letter));
    if is_plain && !is_device && !stem.is_empty() && !name.ends_with(['.', ' ']) && name.len() <= MAX_NAME_BYTES {
        return Ok(());
    }
    Err(format!(
        "an artifact's name is a plain file name such as report.md, with no folder and allowed on Windows too, of up to {MAX_NAME_BYTES} bytes"
    ))
}
