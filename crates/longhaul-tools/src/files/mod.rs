//! The file tools.

mod arrange;
mod browse;
mod disk;
mod edit;
mod encoding;
pub(crate) mod fingerprint;
mod produce;
mod read;
mod search;
mod write;

pub(crate) use self::arrange::remove;
pub use self::browse::Entry;
#[cfg(feature = "fuzzing")]
pub use self::edit::fuzz_edit;
pub(crate) use self::encoding::decode;
pub use self::fingerprint::{Verdict, verify};
pub use self::produce::save;
pub(crate) use self::produce::{produce, save_from};
pub use self::read::media_type;
pub(crate) use self::read::picture;
pub use self::search::matching_files;
pub(crate) use self::write::rewrite;
use crate::Tool;

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        Tool::new("read_file", read::read_file),
        Tool::new("write_file", write::write_file),
        Tool::new("edit_file", write::edit_file),
        Tool::new("list_files", search::list_files),
        Tool::new("grep", search::grep),
        Tool::new("move_file", arrange::move_file),
        Tool::new("copy_file", arrange::copy_file),
        Tool::new("delete_file", arrange::delete_file),
    ]
}
