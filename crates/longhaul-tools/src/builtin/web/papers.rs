//! `search_papers`, on arXiv and Crossref. Each result comes as BibTeX, so that no reference is written from memory.

use longhaul_core::text;
use reqwest::Client;
use roxmltree::Node;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::search::{Service, json, plain};
use crate::{Context, Failure, Plan};

const MOST_PAPERS: usize = 100;
const AUTHORS_LISTED: usize = 8;
const ABSTRACT_CHARACTERS: usize = 400;

/// Search scholarly papers. Each result has its BibTeX entry, its address and the start of its abstract.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SearchPapers {
    /// A few keywords, or a title.
    query: String,
    /// arxiv has preprints with free PDFs; crossref has journals and conferences of all fields.
    index: Index,
    /// How many results, up to 100.
    count: Option<usize>,
    from_year: Option<usize>,
    to_year: Option<usize>,
    /// By date, latest first, and not by relevance.
    sort: Option<Sort>,
    /// Reverse the order.
    #[serde(default)]
    ascending: bool,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Sort {
    Published,
    Updated,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Index {
    Arxiv,
    Crossref,
}

pub(super) fn search_papers(
    SearchPapers { query, index, count, from_year, to_year, sort, ascending }: SearchPapers,
    context: &Context<'_>,
) -> Result<Plan, Failure> {
    let (web, is_ordered) = (context.web, sort.is_some() || ascending);
    let count = count.filter(|count| *count > 0);
    let from_year = from_year.filter(|year| *year > 0);
    let to_year = to_year.filter(|year| *year > 0);
    let years = from_year.or(to_year).map(|_| (from_year.unwrap_or(1000), to_year.unwrap_or(2999)));
    let mut service = match index {
        Index::Arxiv => Service::new(web.arxiv_url.as_ref(), "https://export.arxiv.org", "api/query", &query, count)?,
        Index::Crossref => Service::new(web.crossref_url.as_ref(), "https://api.crossref.org", "works", &query, count)?,
    };
    service.count = count.map_or(service.count, |count| count.min(MOST_PAPERS));
    let count = service.count.to_string();
    Ok(match index {
        Index::Arxiv => {
            // Bare words would match a paper that has any one of them.
            let has_fields = ["ti:", "au:", "abs:", "cat:", "all:"].iter().any(|field| query.contains(field));
            let words = query
                .split(|letter: char| !letter.is_alphanumeric() && letter != '-')
                .filter(|word| word.len() > 1)
                .map(|word| format!("all:{word}"));
            let mut terms = if has_fields { query.clone() } else { Vec::from_iter(words).join(" AND ") };
            if let Some((first, last)) = years {
                terms = format!("({terms}) AND submittedDate:[{first}01010000 TO {last}12312359]");
            }
            service = service.with(&[("search_query", &terms), ("max_results", &count)]);
            if is_ordered {
                let key = match sort {
                    Some(Sort::Published) => "submittedDate",
                    Some(Sort::Updated) => "lastUpdatedDate",
                    None => "relevance",
                };
                let order = if ascending { "ascending" } else { "descending" };
                service = service.with(&[("sortBy", key), ("sortOrder", order)]);
            }
            service.plan(web, &query, Client::get, arxiv)
        }
        Index::Crossref => {
            let fields = "DOI,title,author,issued,container-title,type,volume,page,abstract,is-referenced-by-count";
            service = service.with(&[("query.bibliographic", &query), ("rows", &count), ("select", fields)]);
            if let Some((first, last)) = years {
                let filter = format!("from-pub-date:{first},until-pub-date:{last}");
                service = service.with(&[("filter", filter.as_str())]);
            }
            if is_ordered {
                let key = match sort {
                    Some(Sort::Published) => "published",
                    Some(Sort::Updated) => "updated",
                    None => "relevance",
                };
                service = service.with(&[("sort", key), ("order", if ascending { "asc" } else { "desc" })]);
            }
            service.plan(web, &query, Client::get, crossref)
        }
    })
}

/// `authors` are written as `Family, Given` or `Given Family`.
fn bibtex(kind: &str, mut authors: Vec<String>, year: &str, title: &str, more: &[(&str, String)]) -> String {
    let letters = |word: &str| String::from_iter(word.chars().filter(char::is_ascii_alphanumeric)).to_lowercase();
    let family = authors
        .first()
        .and_then(|name| name.split(',').next()?.split_whitespace().last())
        .map(letters)
        .unwrap_or_default();
    let key = format!(
        "{family}{year}{}",
        title.split_whitespace().map(letters).find(|word| word.len() > 3).unwrap_or_default()
    );
    if authors.len() > AUTHORS_LISTED {
        authors.splice(AUTHORS_LISTED.., ["others".to_owned()]);
    }
    // arXiv's titles are LaTeX already, as far as they have formulas.
    let escaped = |value: &str| {
        let special: &[char] = if value.contains('$') { &['&', '%', '#'] } else { &['&', '%', '#', '_'] };
        special.iter().fold(text::brief(value, usize::MAX), |value, mark| {
            value.replace(&format!("\\{mark}"), &mark.to_string()).replace(*mark, &format!("\\{mark}"))
        })
    };
    let own = [("title", format!("{{{title}}}")), ("author", authors.join(" and ")), ("year", year.to_owned())];
    let fields = own.iter().chain(more).filter(|(_, value)| !value.is_empty());
    let fields = fields
        .map(|(name, value)| format!(", {name} = {{{}}}", if *name == "doi" { value.clone() } else { escaped(value) }));
    format!("@{kind}{{{key}{}}}", String::from_iter(fields))
}

fn arxiv(body: &str) -> Result<Vec<String>, String> {
    fn children<'a>(node: Node<'a, 'a>, name: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
        node.children().filter(move |child| child.tag_name().name() == name)
    }
    let field = |node: Node<'_, '_>, name: &str| {
        let found = node.children().find(|child| child.tag_name().name() == name);
        found.and_then(|child| child.text()).unwrap_or_default().trim().to_owned()
    };
    let feed = roxmltree::Document::parse(body)
        .map_err(|_| format!("did not answer with a feed, but: {}", text::brief(body, 100)))?;
    let read = |entry: Node<'_, '_>| {
        let (address, summary) = (field(entry, "id"), field(entry, "summary"));
        // It reports an error as an entry.
        let id = address.split_once("/abs/").ok_or_else(|| format!("refused the query: {summary}"))?.1;
        let authors = children(entry, "author").map(|author| field(author, "name")).collect();
        let more = [("howpublished", format!("arXiv:{id}")), ("doi", field(entry, "doi"))];
        let bibtex = bibtex(
            "misc",
            authors,
            field(entry, "published").get(..4).unwrap_or_default(),
            &field(entry, "title"),
            &more,
        );
        Ok(format!("{bibtex}\n   PDF: https://arxiv.org/pdf/{id}\n   {}", text::brief(&summary, ABSTRACT_CHARACTERS)))
    };
    children(feed.root_element(), "entry").map(read).collect()
}

fn crossref(body: &str) -> Result<Vec<String>, String> {
    let name = |author: &Value| {
        let parts = ["family", "given"].map(|part| plain(&author[part]));
        if parts[0].is_empty() {
            format!("{{{}}}", plain(&author["name"]))
        } else {
            parts.join(", ").trim_end_matches([',', ' ']).to_owned()
        }
    };
    let read = |work: &Value| {
        let (kind, container) = match work["type"].as_str() {
            Some("journal-article") => ("article", "journal"),
            Some("proceedings-article") => ("inproceedings", "booktitle"),
            Some("book-chapter") => ("incollection", "booktitle"),
            _ => ("misc", "howpublished"),
        };
        let (doi, year) = (
            work["DOI"].as_str()?,
            work["issued"]["date-parts"][0][0].as_u64().map(|year| year.to_string()).unwrap_or_default(),
        );
        let more = [
            (container, plain(&work["container-title"][0])),
            ("volume", plain(&work["volume"])),
            ("pages", plain(&work["page"]).replace('-', "--")),
            ("doi", doi.to_owned()),
        ];
        let bibtex = bibtex(
            kind,
            work["author"].as_array().into_iter().flatten().map(name).collect(),
            &year,
            &plain(&work["title"][0]),
            &more,
        );
        let (cited, summary) = (
            work["is-referenced-by-count"].as_u64().unwrap_or(0),
            text::brief(&plain(&work["abstract"]), ABSTRACT_CHARACTERS),
        );
        Some(
            format!("{bibtex}\n   https://doi.org/{doi}, cited {}\n   {summary}", text::count(cited, "time"))
                .trim_end()
                .to_owned(),
        )
    };
    Ok(json(body)?["message"]["items"].as_array().into_iter().flatten().filter_map(read).collect())
}
