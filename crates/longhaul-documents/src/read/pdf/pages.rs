//! The text of a PDF's pages, in the order of their content.
//!
//! `pdf-extract` spends nine tenths of its time on parsing the same fonts again for each page. So pages that agree on
//! their fonts' names are drawn one after another on a single added page, with a mark after each.

use std::collections::BTreeMap;

use pdf_extract::{Dictionary, Document, Object, ObjectId, PlainTextOutput, Stream, dictionary, output_doc_page};

use super::unless_it_panics;

const MARK: &str = "LonghaulEndOfPage";
const MAX_PAGES_JOINED: usize = 64;
/// A damaged file's page tree may be a ring.
const MAX_TREE_DEPTH: usize = 32;

struct Page {
    number: u32,
    id: ObjectId,
    resources: Option<Object>,
}

/// Neighbouring pages whose fonts' names agree.
#[derive(Default)]
struct Batch {
    pages: Vec<Page>,
    fonts: BTreeMap<Vec<u8>, Object>,
    /// The number of the added page that draws them all.
    joined_page: Option<u32>,
}

impl Batch {
    /// Whether it can take one more page, which has these fonts.
    fn accepts(&self, fonts: &Dictionary) -> bool {
        self.pages.len() < MAX_PAGES_JOINED
            && fonts.iter().all(|(name, font)| self.fonts.get(name).is_none_or(|known| known == font))
    }
}

/// The text of each page. A page that cannot be read is empty.
pub(super) fn in_content_order(bytes: &[u8]) -> Option<Vec<String>> {
    let mut document = Document::load_mem(bytes).ok()?;
    if document.is_encrypted() {
        return None;
    }

    let mut batches = batch_pages(&document);
    let mut last_page = batches.last()?.pages.last()?.number;
    for batch in batches.iter_mut().filter(|batch| batch.pages.len() > 1) {
        if add_joined_page(&mut document, batch).is_some() {
            last_page += 1;
            batch.joined_page = Some(last_page);
        }
    }
    read_in_parallel(&document, &batches)
}

fn read_in_parallel(document: &Document, batches: &[Batch]) -> Option<Vec<String>> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let mut workers = Vec::new();
        for share in batches.chunks(batches.len().div_ceil(threads)) {
            workers.push(scope.spawn(move || read_batches(document, share)));
        }
        let mut pages = Vec::new();
        for worker in workers {
            pages.extend(worker.join().ok()?);
        }
        Some(pages)
    })
}

fn read_batches(document: &Document, batches: &[Batch]) -> Vec<String> {
    batches.iter().flat_map(|batch| read_batch(document, batch)).collect()
}

/// Reads the joined page if that gives every mark, and otherwise each page by itself.
fn read_batch(document: &Document, batch: &Batch) -> Vec<String> {
    if let Some(number) = batch.joined_page
        && let Some(text) = read_page(document, number)
        && text.matches(MARK).count() == batch.pages.len()
    {
        return text.split(MARK).take(batch.pages.len()).map(str::to_owned).collect();
    }
    batch.pages.iter().map(|page| read_page(document, page.number).unwrap_or_default()).collect()
}

fn read_page(document: &Document, number: u32) -> Option<String> {
    let mut text = String::new();
    unless_it_panics(|| output_doc_page(document, &mut PlainTextOutput::new(&mut text), number).ok())?;
    Some(text)
}

fn batch_pages(document: &Document) -> Vec<Batch> {
    let mut batches: Vec<Batch> = Vec::new();
    // A page whose fonts are not known has a batch to itself.
    let mut may_join_last = false;
    for (number, id) in document.get_pages() {
        let resources = resources_of(document, id);
        let fonts = resources.and_then(|resources| fonts_in(document, resources));
        let joins_last = match (batches.last(), fonts) {
            (Some(last), Some(fonts)) => may_join_last && last.accepts(fonts),
            _ => false,
        };
        if !joins_last {
            batches.push(Batch::default());
        }

        if let Some(batch) = batches.last_mut() {
            batch.pages.push(Page { number, id, resources: resources.cloned() });
            for (name, font) in fonts.into_iter().flatten() {
                batch.fonts.insert(name.clone(), font.clone());
            }
        }
        may_join_last = fonts.is_some();
    }
    batches
}

/// A page's own resources, or else those of its nearest ancestor that has any.
fn resources_of(document: &Document, page: ObjectId) -> Option<&Object> {
    let mut node = document.get_dictionary(page).ok()?;
    for _ in 0..MAX_TREE_DEPTH {
        if let Ok(resources) = node.get(b"Resources") {
            return Some(resources);
        }
        node = dictionary_at(document, node, b"Parent")?;
    }
    None
}

/// `None` if the page has a figure with resources of its own, which may use the same names for other fonts.
fn fonts_in<'a>(document: &'a Document, resources: &'a Object) -> Option<&'a Dictionary> {
    let (_, resources) = document.dereference(resources).ok()?;
    let resources = resources.as_dict().ok()?;
    if let Some(figures) = dictionary_at(document, resources, b"XObject")
        && figures.iter().any(|(_, figure)| has_own_resources(document, figure))
    {
        return None;
    }
    dictionary_at(document, resources, b"Font")
}

fn dictionary_at<'a>(document: &'a Document, parent: &'a Dictionary, key: &[u8]) -> Option<&'a Dictionary> {
    parent.get_deref(key, document).and_then(Object::as_dict).ok()
}

fn has_own_resources(document: &Document, figure: &Object) -> bool {
    let form = document.dereference(figure).and_then(|(_, object)| object.as_stream());
    form.is_ok_and(|form| form.dict.has(b"Resources"))
}

/// Adds a last page that draws all of `batch`. `None` if that cannot be done.
fn add_joined_page(document: &mut Document, batch: &Batch) -> Option<()> {
    let mut forms = Dictionary::new();
    let mut content = String::new();
    for Page { number, id, resources } in &batch.pages {
        let resources = resources.clone()?;
        let page_content = document.get_page_content(*id).ok()?;
        let form = Stream::new(dictionary! {"Resources" => resources}, page_content);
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
    let kids = document.get_dictionary_mut(root).ok()?.get_mut(b"Kids").and_then(Object::as_array_mut).ok()?;
    kids.push(page.into());
    Some(())
}
