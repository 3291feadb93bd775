//! How `read_file` scales and checks images.

use std::io::Cursor;

use image::{GenericImageView, ImageFormat, RgbImage};
use longhaul_tools::Outcome;
use serde_json::json;

use crate::support::*;

fn encoded(image: &RgbImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Vec::new();
    image.write_to(&mut Cursor::new(&mut bytes), format).unwrap();
    bytes
}

fn read(bytes: &[u8]) -> Outcome {
    let mut fixture = Fixture::new();
    fixture.write("image", bytes);
    fixture.call("read_file", json!({"paths": ["image"]}))
}

fn shown_size(outcome: &Outcome) -> (u32, u32) {
    image::load_from_memory(&outcome.pictures[0].bytes).unwrap().dimensions()
}

#[test]
fn a_sound_image_is_passed_on_and_a_damaged_one_is_left_out() {
    let mut bytes = encoded(&RgbImage::new(60, 40), ImageFormat::Png);
    assert_eq!(read(&bytes).pictures[0].bytes, bytes);
    let end = bytes.len() - 16;
    bytes[41..end].fill(0);
    let outcome = read(&bytes);
    assert!(outcome.pictures.is_empty() && outcome.text.contains("cannot be decoded"), "{}", outcome.text);
}

#[test]
fn a_wide_image_is_scaled() {
    let outcome = read(&encoded(&RgbImage::new(4000, 20), ImageFormat::Png));
    assert!(outcome.text.contains("scaled"), "{}", outcome.text);
    assert_eq!(outcome.pictures[0].media_type, "image/png");
    assert_eq!(shown_size(&outcome), (2000, 10));
}

#[test]
fn a_heavy_image_is_brought_under_the_limit() {
    let mut bytes = encoded(&RgbImage::new(60, 40), ImageFormat::Png);
    bytes.resize(4_000_000, 0);
    let outcome = read(&bytes);
    assert!(outcome.pictures[0].bytes.len() <= 3_750_000);
    assert_eq!(shown_size(&outcome), (60, 40));
}

#[test]
fn a_scaled_photo_is_turned_upright() {
    // An EXIF segment with one field: orientation 6, a quarter turn.
    let exif = b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let photo = encoded(&RgbImage::new(4000, 20), ImageFormat::Jpeg);
    let outcome = read(&[&photo[..2], &exif[..], &photo[2..]].concat());
    assert_eq!(outcome.pictures[0].media_type, "image/jpeg");
    assert_eq!(shown_size(&outcome), (10, 2000));
}
