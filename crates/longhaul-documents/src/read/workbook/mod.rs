//! Reads spreadsheet files, each sheet as one part.
//!
//! Each format's module fills a [`Sheet`], which alone decides how a sheet is written as text.

mod address;
mod attachments;
mod binary;
mod colours;
mod formulas;
mod margins;
mod ods;
mod ods_styles;
mod palette;
mod sheet;
mod stream;
mod strings;
mod styles;
mod xls;
mod xlsb;
mod xlsx;
mod xlsx_inputs;
mod xlsx_rules;
mod xlsx_styles;

use self::sheet::Sheet;
use crate::Document;
use crate::package::Package;

const MAX_NAMES_SHOWN: usize = 30;

pub(super) fn read(bytes: &[u8]) -> Result<Document, String> {
    let mut book = Book::default();
    if bytes.starts_with(b"PK") {
        read_package(bytes, &mut book)?;
    } else {
        xls::read(bytes, &mut book)?;
    }

    if let Some(problem) = book.first_problem
        && book.document.parts.iter().all(|part| part.text.is_empty())
    {
        return Err(format!("cannot be read. {problem}"));
    }
    Ok(book.document)
}

fn read_package(bytes: &[u8], book: &mut Book) -> Result<(), String> {
    let package = Package::open(bytes)?;
    if package.has(ods::CONTENT) {
        return ods::read(&package, book);
    }
    if package.has("xl/vbaProject.bin") {
        book.remark("Its macros are not shown.");
    }
    if package.has(xlsb::WORKBOOK) { xlsb::read(bytes, &package, book) } else { xlsx::read(&package, book) }
}

#[derive(Default)]
struct Book {
    document: Document,
    first_problem: Option<String>,
}

impl Book {
    fn remark(&mut self, remark: impl Into<String>) {
        self.document.remarks.push(remark.into());
    }

    /// A sheet keeps what was read of it before a fault.
    fn add(&mut self, sheet: Sheet, outcome: Result<(), String>) {
        if let Err(problem) = outcome {
            let problem = format!("Sheet {} {problem}", sheet.name);
            self.remark(format!("{problem}. Only what came before the fault is shown."));
            self.first_problem.get_or_insert(problem);
        }
        let number = self.document.parts.len() + 1;
        self.document.parts.push(sheet.into_part(number));
    }

    /// Says what the names in formulas stand for. Those that Excel makes for itself, as for printing, are left out.
    fn define(&mut self, names: &[(String, String)]) {
        let is_own = |name: &str| name.starts_with(char::is_alphabetic) && !name.starts_with("Print_");
        let own: Vec<String> = names
            .iter()
            .filter(|(name, _)| is_own(name))
            .map(|(name, meaning)| format!("{name} = {meaning}"))
            .collect();
        if own.len() > MAX_NAMES_SHOWN {
            self.remark(format!("Its {} defined names are not shown.", own.len()));
        } else if !own.is_empty() {
            self.remark(format!("Defined names: {}", own.join("; ")));
        }
    }
}
