//! Corrects the ZIP package that the office writer makes. It leaves the order of the parts to chance, and lists
//! without a start or an indent.

use std::collections::BTreeSet;
use std::io::{Cursor, Write};

use regex::{Captures, Regex};
use zip::result::ZipResult;
use zip::write::SimpleFileOptions;
use zip::{DateTime, ZipArchive, ZipWriter};

/// How far each level of a list is indented, in twentieths of a point.
const LIST_INDENT: i32 = 480;

/// The same package, with its parts in the order of their names and with a fixed date.
pub(super) fn repack(package: Cursor<Vec<u8>>) -> ZipResult<Vec<u8>> {
    let mut parts = ZipArchive::new(package)?;
    let names = parts.file_names().map(|name| name.map(String::from)).collect::<Result<BTreeSet<_>, _>>()?;

    let mut sorted = ZipWriter::new(Cursor::new(Vec::new()));
    for name in names {
        let part = parts.by_name(&name)?;
        if name == "word/numbering.xml" {
            let numbering = std::io::read_to_string(part)?;
            sorted.start_file(name, SimpleFileOptions::default().last_modified_time(DateTime::default()))?;
            sorted.write_all(complete_list_levels(&numbering).as_bytes())?;
        } else {
            sorted.raw_copy_file_touch(part, DateTime::default(), None)?;
        }
    }
    Ok(sorted.finish()?.into_inner())
}

/// Makes each level of the lists in `numbering.xml` count from 1, and stand further in than the one above.
fn complete_list_levels(numbering: &str) -> String {
    let level = Regex::new(r#"(?s)(<w:lvl w:ilvl="(\d)">)(.*?)</w:lvl>"#).expect("a valid pattern");
    let completed = level.replace_all(numbering, |found: &Captures<'_>| {
        let opening_tag = &found[1];
        let depth: i32 = found[2].parse().unwrap_or(0);
        let content = &found[3];
        let left = LIST_INDENT * (depth + 1);
        format!(
            r#"{opening_tag}<w:start w:val="1"/>{content}<w:pPr><w:ind w:left="{left}" w:hanging="360"/></w:pPr></w:lvl>"#
        )
    });
    completed.into_owned()
}
