//! The files of the demos, which are compiled in.

use include_dir::{Dir, include_dir};

/// For each system, a `task.md`, the `files` to do it on, and a `script.yaml` for when there is no model.
pub(crate) static DEMOS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/demo");

/// What follows `script:` in the name of a demo's script.
pub(crate) const SCRIPT_PREFIX: &str = "demo:";

/// The text of one of the files of the demo `name`.
pub(crate) fn file_text(name: &str, file: &str) -> Option<&'static str> {
    DEMOS.get_file(format!("{name}/{file}"))?.contents_utf8()
}

/// The source of the script that is called `file`, if that is a demo's.
pub(crate) fn script(file: &str) -> Option<&'static str> {
    file_text(file.strip_prefix(SCRIPT_PREFIX)?, "script.yaml")
}
