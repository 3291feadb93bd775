//! Making office files. The same input always gives the same bytes, so an approval or a crash can be checked by hash.

mod sheets;
mod slides;
mod words;

use std::collections::BTreeSet;
use std::io::{Cursor, Write};

use imagesize::ImageType;
use office_oxide::ir::ImageFormat;
use pulldown_cmark::{Event, Options, Parser, Tag};

pub use self::sheets::{Cell, Sheet, spreadsheet};
pub use self::slides::{Slide, slides};
pub use self::words::words;

/// Gives the bytes of the picture at a path.
pub type Pictures<'a> = &'a dyn Fn(&str) -> Result<Vec<u8>, String>;

/// Office's unit of length; an inch has this many.
const EMU_PER_INCH: u64 = 914_400;
const PAGE_STYLE: &str = include_str!("../../data/page.css");

fn markdown(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_FOOTNOTES)
}

/// The office writer leaves the order of a package's parts to chance, and lists without a start or an indent.
fn repack(package: Cursor<Vec<u8>>) -> zip::result::ZipResult<Vec<u8>> {
    let (mut parts, mut sorted) = (zip::ZipArchive::new(package)?, zip::ZipWriter::new(Cursor::new(Vec::new())));
    for name in parts.file_names().map(|name| name.map(String::from)).collect::<Result<BTreeSet<_>, _>>()? {
        let part = parts.by_name(&name)?;
        if name == "word/numbering.xml" {
            sorted.start_file(
                name,
                zip::write::SimpleFileOptions::default().last_modified_time(zip::DateTime::default()),
            )?;
            sorted.write_all(words::complete_levels(&std::io::read_to_string(part)?).as_bytes())?;
        } else {
            sorted.raw_copy_file_touch(part, zip::DateTime::default(), None)?;
        }
    }
    Ok(sorted.finish()?.into_inner())
}

struct Picture {
    bytes: Vec<u8>,
    format: ImageFormat,
    /// In pixels.
    size: (u64, u64),
}

impl Picture {
    fn load(path: &str, pictures: Pictures<'_>) -> Result<Self, String> {
        let bytes = pictures(path)?;
        let (format, size) = match (imagesize::image_type(&bytes), imagesize::blob_size(&bytes)) {
            (Ok(ImageType::Png), Ok(size)) => (ImageFormat::Png, size),
            (Ok(ImageType::Jpeg), Ok(size)) => (ImageFormat::Jpeg, size),
            (Ok(ImageType::Gif), Ok(size)) => (ImageFormat::Gif, size),
            _ => return Err(format!("{path} is not a PNG, JPEG or GIF image")),
        };
        Ok(Self { bytes, format, size: (size.width.max(1) as u64, size.height.max(1) as u64) })
    }

    /// The largest size in its own proportions that fits.
    fn within(&self, width: u64, height: u64) -> (u64, u64) {
        let (across, down) = self.size;
        if across * height > down * width { (width, width * down / across) } else { (height * across / down, height) }
    }
}

/// A page to print. HTML in `text` stays text, and `embed` turns each picture's path into a `data:` address.
pub fn html(text: &str, embed: &dyn Fn(&str) -> Result<String, String>) -> Result<String, String> {
    let safe = |event| match event {
        Event::InlineHtml(markup) if markup.starts_with("<br") && markup.len() <= "<br />".len() => {
            Ok(Event::HardBreak)
        }
        Event::Html(markup) | Event::InlineHtml(markup) => Ok(Event::Text(markup)),
        Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
            Ok(Event::Start(Tag::Image { link_type, dest_url: embed(&dest_url)?.into(), title, id }))
        }
        other => Ok::<_, String>(other),
    };
    let policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";
    let mut page = format!(
        "<!doctype html><meta charset=utf-8><meta http-equiv=content-security-policy content=\"{policy}\"><style>{PAGE_STYLE}</style>"
    );
    pulldown_cmark::html::push_html(&mut page, markdown(text).map(safe).collect::<Result<Vec<_>, _>>()?.into_iter());
    Ok(page)
}

/// Whether Markdown `text` has formulas, which only LaTeX can set.
pub fn has_math(text: &str) -> bool {
    Parser::new_ext(text, Options::ENABLE_MATH).any(|event| match event {
        Event::DisplayMath(_) => true,
        Event::InlineMath(formula) => formula.contains(['\\', '^', '_']),
        _ => false,
    })
}
