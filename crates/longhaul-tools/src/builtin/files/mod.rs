//! The file tools.

mod arrange;
mod browse;
mod disk;
mod edit;
mod encoding;
mod excerpt;
mod existing;
pub(crate) mod fingerprint;
mod lock;
mod missing;
mod overview;
mod picture;
mod placeholder;
mod preview;
mod produce;
mod read;
mod search;
mod survey;
mod syntax;
mod unread;
mod write;

pub(crate) use self::arrange::remove;
pub use self::browse::Entry;
#[cfg(feature = "fuzzing")]
pub use self::edit::fuzz_edit;
pub(crate) use self::encoding::decode;
pub use self::fingerprint::{Verdict, verify};
pub use self::picture::media_type;
pub(crate) use self::picture::picture;
pub use self::produce::save;
pub(crate) use self::produce::{create, produce};
pub use self::search::matching_files;
pub(crate) use self::unread::refuse_unread;
pub(crate) use self::write::{rewrite, update};
use crate::BuiltinTool;

/// A file of up to this many tokens is shown whole where that may save the model a step.
const SHORT_FILE_TOKENS: u64 = 400;

pub(crate) fn tools() -> Vec<BuiltinTool> {
    vec![
        BuiltinTool::new("read_file", read::read_file),
        BuiltinTool::new("write_file", write::write_file),
        BuiltinTool::new("edit_file", write::edit_file),
        BuiltinTool::new("list_files", search::list_files),
        BuiltinTool::new("grep", search::grep),
        BuiltinTool::new("move_file", arrange::move_file),
        BuiltinTool::new("copy_file", arrange::copy_file),
        BuiltinTool::new("delete_file", arrange::delete_file),
    ]
}
