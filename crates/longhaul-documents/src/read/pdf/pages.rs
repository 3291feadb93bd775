//! The text of a PDF's pages, in the order of their content.
//!
//! `pdf-extract` spends nine tenths of its time on parsing the same fonts again for each page. So pages that agree on
//! their fonts' names are drawn one after another on a single added page, with a mark after each.

use std::collections::BTreeMap;

use pdf_extract::{Dictionary, Document, Object, ObjectId, PlainTextOutput, Stream, dictionary, output_doc_page};

use super::survive;

const MARK: &str = "LonghaulEndOfPage";
const MOST_PAGES_JOINED: usize = 64;

/// Neighbouring pages.
#[derive(Default)]
struct Batch {
    /// Each with its number and its resources.
    pages: Vec<(u32, ObjectId, Option<Object>)>,
    fonts: BTreeMap<Vec<u8>, Object>,
    /// The number of the added page.
    joined: Option<u32>,
}

/// A page that cannot be read is empty.
pub(super) fn in_content_order(bytes: &[u8]) -> Option<Vec<String>> {
    let mut document = Document::load_mem(bytes).ok().filter(|document| !document.is_encrypted())?;
    let mut batches = batches(&document);
    let mut last = batches.last()?.pages.last()?.0;
    for batch in batches.iter_mut().filter(|batch| batch.pages.len() > 1) {
        batch.joined = join(&mut document, batch).map(|()| last + 1);
        last = batch.joined.unwrap_or(last);
    }
    let page = |number: u32| {
        let mut text = String::new();
        survive(|| output_doc_page(&document, &mut PlainTextOutput::new(&mut text), number).ok()).map(|()| text)
    };
    let texts = |batch: &Batch| {
        let joined = batch.joined.and_then(page).filter(|text| text.matches(MARK).count() == batch.pages.len());
        match joined {
            Some(text) => Vec::from_iter(text.split(MARK).take(batch.pages.len()).map(str::to_owned)),
            None => batch.pages.iter().map(|(number, ..)| page(*number).unwrap_or_default()).collect(),
        }
    };
    let share = batches.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from));
    std::thread::scope(|scope| {
        let workers = Vec::from_iter(
            batches.chunks(share).map(|batches| scope.spawn(|| Vec::from_iter(batches.iter().flat_map(texts)))),
        );
        Some(workers.into_iter().map(|worker| worker.join().ok()).collect::<Option<Vec<_>>>()?.concat())
    })
}

fn batches(document: &Document) -> Vec<Batch> {
    let (mut batches, mut is_open) = (Vec::<Batch>::new(), false);
    for (number, id) in document.get_pages() {
        // A damaged file's tree may be a ring.
        let ancestors = std::iter::successors(document.get_dictionary(id).ok(), |node| {
            node.get_deref(b"Parent", document).and_then(Object::as_dict).ok()
        })
        .take(32);
        let resources = ancestors.filter_map(|node| node.get(b"Resources").ok()).next();
        let fonts = resources.and_then(|resources| fonts(document, resources));
        let takes = |batch: &Batch| {
            let agrees = |(name, font)| batch.fonts.get(name).is_none_or(|known| known == font);
            batch.pages.len() < MOST_PAGES_JOINED && fonts.is_some_and(|fonts| fonts.iter().all(agrees))
        };
        if !is_open || !batches.last().is_some_and(takes) {
            batches.push(Batch::default());
        }
        if let Some(batch) = batches.last_mut() {
            batch.pages.push((number, id, resources.cloned()));
            batch.fonts.extend(fonts.into_iter().flatten().map(|(name, font)| (name.clone(), font.clone())));
        }
        is_open = fonts.is_some();
    }
    batches
}

/// `None` if the page has a figure with resources of its own, which may use the same names for other fonts.
fn fonts<'a>(document: &'a Document, resources: &'a Object) -> Option<&'a Dictionary> {
    let resources = document.dereference(resources).ok()?.1.as_dict().ok()?;
    let named = |kind: &[u8]| resources.get_deref(kind, document).and_then(Object::as_dict).ok();
    let is_figure = |(_, object): (_, &Object)| {
        document
            .dereference(object)
            .and_then(|(_, object)| object.as_stream())
            .is_ok_and(|form| form.dict.has(b"Resources"))
    };
    named(b"Font").filter(|_| !named(b"XObject").into_iter().flatten().any(is_figure))
}

/// Adds a last page that draws all of `batch`.
fn join(document: &mut Document, batch: &Batch) -> Option<()> {
    let (mut forms, mut content) = (Dictionary::new(), String::new());
    for (number, id, resources) in &batch.pages {
        let form = Stream::new(dictionary! {"Resources" => resources.clone()?}, document.get_page_content(*id).ok()?);
        forms.set(format!("P{number}"), document.add_object(form));
        content += &format!("/P{number} Do BT /{MARK} 1 Tf ({MARK}) Tj ET\n");
    }
    let font = dictionary! {"Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Helvetica"};
    let content = document.add_object(Stream::new(Dictionary::new(), content.into_bytes()));
    let page = document.add_object(dictionary! {
        "Type" => "Page",
        "MediaBox" => Vec::from([0, 0, 612, 792].map(Object::from)),
        "Contents" => content,
        "Resources" => dictionary! {"XObject" => forms, "Font" => dictionary! {MARK => font}},
    });
    let root = document.catalog().ok()?.get(b"Pages").and_then(Object::as_reference).ok()?;
    document.get_dictionary_mut(root).ok()?.get_mut(b"Kids").and_then(Object::as_array_mut).ok()?.push(page.into());
    Some(())
}
