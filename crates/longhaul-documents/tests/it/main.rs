//! Reading tables as they are really saved, and the properties of passages and writers.

use longhaul_documents::write::{self, Cell, Sheet};
use longhaul_documents::{Document, Format, Reading, best, read};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn document(name: &str, bytes: &[u8]) -> Document {
    read(bytes, &Reading { format: Format::of(name, bytes), url: None, is_second_try: false }).unwrap()
}

/// The cells of each row, without its number.
fn cells(name: &str, bytes: &[u8]) -> Vec<String> {
    document(name, bytes).parts[0].text.lines().map(|line| line.split_once(": ").unwrap().1.to_owned()).collect()
}

#[test]
fn a_table_reads_the_same_however_a_spreadsheet_saved_it() {
    let table = |mark: &str| {
        format!(
            "客户{mark}金额{mark}备注\r\n北京分公司{mark}\"1,250.50\"{mark}\"已付; 含税\"\r\n上海分公司{mark}80{mark}未付\r\n"
        )
    };
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| {
        Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(order))
    };
    let expected = ["客户 | 金额 | 备注", "北京分公司 | 1,250.50 | 已付; 含税", "上海分公司 | 80 | 未付"];
    let files = [
        ("a.csv", table(",").into_bytes()),
        ("a.CSV", format!("\u{feff}{}", table(";")).into_bytes()),
        ("a.csv", format!("sep=;\r\n{}", table(";")).into_bytes()),
        ("a.csv", encoding_rs::GBK.encode(&table(",")).0.into_owned()),
        ("a.tsv", utf16(&table("\t"), u16::to_le_bytes)),
        ("a.xls", utf16(&table("\t"), u16::to_be_bytes)),
        ("a.csv", format!("\r\n{},,\r\n\r\n", table(",").replace("\r\n", ",\r")).into_bytes()),
    ];
    files.iter().for_each(|(name, bytes)| assert_eq!(cells(name, bytes), expected, "{bytes:?}"));
    for title in ["应收账款, 2030年\r\n\r\n", "应收账款, 2030年;;\r\n;;\r\n"] {
        let titled = format!("{title}{}", table(";"));
        assert_eq!(cells("a.csv", titled.as_bytes())[1..], expected);
        assert!(document("a.csv", titled.as_bytes()).parts[0].header.ends_with(expected[0]));
    }
    assert_eq!(cells("a.csv", b"tea;1,5\ncake;2,25\n"), ["tea | 1,5", "cake | 2,25"]);
}

#[test]
fn the_same_slides_make_the_same_file() {
    let slides = vec![write::Slide { title: "A".into(), notes: "B".into(), ..Default::default() }; 9];
    let make = || write::slides(&slides, &|_| unreachable!()).unwrap();
    assert!(make() == make());
}

#[test]
fn a_passage_from_far_down_a_table_comes_with_its_header() {
    let rows = String::from_iter((0..2000).map(|number| format!("item{number},{number}\n")));
    let passages = document("a.csv", format!("Stock list\nName,Count\n{rows}").as_bytes()).passages("a.csv");
    let found = best(&passages, "How many of ITEM1500?", 400);
    assert!(
        passages[found[0]].text.starts_with("2: Name | Count\n")
            && passages[found[0]].text.contains("1503: item1500 | 1500")
    );
    assert!(best(&passages, "别的问题", 400).is_empty());
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn passages_are_bounded_and_lose_no_text(text in "([a-z长途 。.]{0,900}\n?){0,8}") {
        let passages = Document::plain(text.clone()).passages("a");
        prop_assert!(passages.iter().all(|passage| longhaul_core::text::tokens(&passage.text) <= 400));
        prop_assert_eq!(String::from_iter(passages.iter().map(|passage| passage.text.replace('\n', ""))), text.replace('\n', ""));
    }

    #[test]
    fn any_text_stays_that_text_in_a_cell(text in "[=+@'-]?[a-z0-9中<>&\"(){}_]{1,20}") {
        let sheets = [Sheet { name: "S".to_owned(), rows: vec![vec![Cell::Text(text.clone())]] }];
        let bytes = write::spreadsheet(&sheets).unwrap();
        prop_assert_eq!(cells("a.xlsx", &bytes), [text]);
    }

    #[test]
    fn any_markdown_makes_the_same_docx_twice_and_loses_no_word(pieces in prop::collection::vec("(# |- |  - |1\\. |> |\\*\\*|`|\\| |\n|\n\n|<b>|~~| )", 0..30)) {
        let markdown = String::from_iter(pieces.iter().enumerate().map(|(number, piece)| format!("{piece}w{number}w")));
        let make = || write::words(&format!("Start\n\n{markdown}"), &|_| Err(String::new())).unwrap();
        let text = document("a.docx", &make()).text(1);
        prop_assert!(make() == make() && (0..pieces.len()).all(|number| text.contains(&format!("w{number}w"))), "{}", text);
    }
}
