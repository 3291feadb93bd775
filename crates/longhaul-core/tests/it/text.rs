//! Decoding, cutting and paging text, and reading a yes or a no.

use encoding_rs::{BIG5, GBK, SHIFT_JIS, WINDOWS_1252};
use longhaul_core::event::Consent;
use longhaul_core::text::page::{Span, page};
use longhaul_core::text::{brief, clip, decode, tokens};
use proptest::prelude::*;

#[test]
fn bytes_are_read_in_their_own_encoding() {
    let cases: [(&[u8], &str); 13] = [
        (b"Gr\xc3\xb6\xc3\x9fe\nStra\xdfe", "Größe\nStra\u{fffd}e"),
        (b"\x1b[0m\0\xc3\xa9", "\x1b[0m\0é"),
        ("你好".as_bytes(), "你好"),
        (b"\xc4\xe3\xba\xc3", "你好"),
        (b"\xef\xbb\xbfhi", "hi"),
        (b"\xff\xfe\x60\x4f\x7d\x59", "你好"),
        (b"d\xe9j\xe0 vu, tr\xe8s \xe9l\xe9gant et \xe0 c\xf4t\xe9", "déjà vu, très élégant et à côté"),
        (b"\xe4\xbd\xa0\xe5\xa5", "你\u{fffd}"),
        (b"\xe4\xbd\xa0\xa0\xe5\xa5\xbd", "你\u{fffd}好"),
        (b"\xa0 caf\xc3\xa9\n", "\u{fffd} café\n"),
        (b"\xe4\xbd\xa0\xe5\xa5\xbd\xe4\n\xe4\xbd\xa0\xe5\xa5\xbd\xe4\xbd\n", "你好\u{fffd}\n你好\u{fffd}\n"),
        (b"name;town\nM\xfcller;Bonn\n", "name;town\nMüller;Bonn\n"),
        (b"S\xe3o Paulo", "São Paulo"),
    ];
    for (bytes, expected) in cases {
        assert_eq!(decode(bytes).0, expected);
    }
    assert!(decode(&[&[b'a'; 100_000][..], b" \xd7\xa2\xca\xcd\xce\xc4\xd7\xd6"].concat()).0.ends_with("注释文字"));
    assert!(decode(&[&b"\xa0"[..], &[b'a'; 100_000], "合计".as_bytes()].concat()).0.ends_with("合计"));
}

#[test]
fn short_texts_are_read_in_their_own_encoding() {
    let cases = [
        (GBK, "数据库连接失败\n"),
        (BIG5, "無法開啟這個檔案，請確認它是否存在"),
        (SHIFT_JIS, "ファイルを開けませんでした。確認してください"),
        (WINDOWS_1252, "————\nMüller\n"),
    ];
    for (encoding, text) in cases {
        assert_eq!(decode(&encoding.encode(text).0), (text.into(), encoding));
    }
}

#[test]
fn a_stray_byte_or_a_cut_character_garbles_nothing_else_in_gbk() {
    let gbk = |text: &str| GBK.encode(text).0.into_owned();
    let stray = [gbk("第一季度的收入增长了。\n"), b"\xff".to_vec(), gbk("第二季度的支出减少了。\n")].concat();
    assert_eq!(decode(&stray).0, "第一季度的收入增长了。\n\u{fffd}第二季度的支出减少了。\n");
    let cut = [gbk("第一季度的收入"), b"\xd4\n".to_vec(), gbk("第二季度的支出"), b"\xbc\n".to_vec()].concat();
    assert_eq!(decode(&cut).0, "第一季度的收入\u{fffd}\n第二季度的支出\u{fffd}\n");
}

#[test]
fn a_yes_with_a_condition_is_not_a_yes() {
    assert_eq!(Consent::parse(" Y "), Some(Consent::Yes));
    assert_eq!(Consent::parse("不，用 b.txt"), Some(Consent::No("用 b.txt".into())));
    assert_eq!(["yes but not b.txt", "nothing", ""].map(Consent::parse), [None, None, None]);
}

/// The number that follows `name` in a page's `note` on how to go on.
fn number_after(name: &str, note: &str) -> Option<usize> {
    let (_, rest) = note.split_once(name)?;
    rest.split([' ', ']']).next()?.parse().ok()
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn cut_text_keeps_its_ends_and_its_bounds(text in "[a中🙂\n ]{0,600}", room in 40..200_u64) {
        let clipped = clip(&text, room, "12");
        prop_assert!(tokens(&clipped) <= room);
        match clipped.split_once("\n[… ") {
            Some((start, rest)) => {
                let (_, end) = rest.split_once("…]\n").unwrap();
                prop_assert!(text.starts_with(start));
                prop_assert!(text.ends_with(end));
            }
            None => prop_assert_eq!(&clipped, &text),
        }
        prop_assert!(brief(&text, 20).chars().count() <= 20);
    }

    #[test]
    fn following_the_pages_gives_back_every_character(lines in prop::collection::vec("[a中]{1,150}", 1..12), room in 5..120_u64) {
        let source = lines.join("\n");
        let mut span = Some(Span::default());
        let mut read = String::new();
        while let Some(next) = span.take() {
            for line in page(&source, next, room).lines() {
                let (text, note) = line.split_once('[').unwrap_or((line, ""));
                read.push_str(text.trim_end());
                if let Some(offset) = number_after("offset=", note) {
                    span = Some(Span { offset: Some(offset), column: number_after("column=", note), limit: None });
                    break;
                }
            }
        }
        prop_assert_eq!(read, lines.concat());
    }
}
