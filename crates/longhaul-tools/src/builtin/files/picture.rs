//! Making an image fit for a model. A provider refuses the whole request over one that is broken or too large.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult, Limits, Rgb, RgbImage};
use imagesize::ImageType;

use crate::{Failure, Picture};

/// What the strictest provider takes, once in base 64.
const MAX_BYTES: usize = 3_750_000;
const MAX_SIDE: u32 = 2000;
/// A small file can claim any number of pixels.
const MAX_DECODED_BYTES: u64 = 256 << 20;
const JPEG_QUALITIES: [u8; 3] = [85, 60, 30];

pub fn media_type(bytes: &[u8]) -> Option<&'static str> {
    match imagesize::image_type(bytes).ok()? {
        ImageType::Png => Some("image/png"),
        ImageType::Jpeg => Some("image/jpeg"),
        ImageType::Gif => Some("image/gif"),
        ImageType::Webp => Some("image/webp"),
        _ => None,
    }
}

/// `bytes` as a picture and its caption, if they are an image. Decoding is slow: call this where it may block.
pub(crate) fn prepare_picture(bytes: &[u8]) -> Option<Result<(Picture, String), Failure>> {
    let media_type = media_type(bytes)?;
    let format = ImageFormat::from_mime_type(media_type)?;
    Some(fit_to_limits(bytes, media_type, format))
}

fn fit_to_limits(bytes: &[u8], media_type: &'static str, format: ImageFormat) -> Result<(Picture, String), Failure> {
    let (mut image, orientation) = decode(bytes, format).map_err(|error| match error {
        ImageError::Limits(_) => too_large(),
        _ => Failure("The image is left out: it is damaged, and cannot be decoded.".to_owned()),
    })?;
    let size = format!("{}×{}", image.width(), image.height());
    if image.width().max(image.height()) > MAX_SIDE {
        image = image.thumbnail(MAX_SIDE, MAX_SIDE);
    } else if bytes.len() <= MAX_BYTES {
        return Ok((Picture { media_type, bytes: bytes.to_vec() }, format!("[image, {size}]")));
    }

    // The new file has no EXIF data to say which way is up.
    image.apply_orientation(orientation);
    let encoded = if format == ImageFormat::Jpeg { jpeg(&image) } else { png(&image).or_else(|| jpeg(&image)) };
    let caption = format!("[image, {size}, scaled to fit: shown at {}×{}]", image.width(), image.height());
    Ok((encoded.ok_or_else(too_large)?, caption))
}

fn too_large() -> Failure {
    Failure("The image is left out: it is too large to scale. Read a smaller copy.".to_owned())
}

fn decode(bytes: &[u8], format: ImageFormat) -> ImageResult<(DynamicImage, Orientation)> {
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits.clone());
    let mut decoder = reader.into_decoder()?;
    // The decoder counts its own buffers, but not the one that it decodes into.
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((DynamicImage::from_decoder(decoder)?, orientation))
}

/// `None` if it is over the limit.
fn png(image: &DynamicImage) -> Option<Picture> {
    let mut bytes = Vec::new();
    image.write_to(Cursor::new(&mut bytes), ImageFormat::Png).ok()?;
    if bytes.len() > MAX_BYTES {
        return None;
    }
    Some(Picture { media_type: "image/png", bytes })
}

/// At the best quality that is within the limit.
fn jpeg(image: &DynamicImage) -> Option<Picture> {
    let opaque = on_white(image);
    for quality in JPEG_QUALITIES {
        let mut bytes = Vec::new();
        let written = opaque.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality));
        if written.is_ok() && bytes.len() <= MAX_BYTES {
            return Some(Picture { media_type: "image/jpeg", bytes });
        }
    }
    None
}

/// JPEG has no transparency, and merely dropping it would often leave black text on black.
fn on_white(image: &DynamicImage) -> RgbImage {
    let source = image.to_rgba8();
    RgbImage::from_fn(source.width(), source.height(), |x, y| {
        let [red, green, blue, alpha] = source.get_pixel(x, y).0;
        let blend = |channel: u8| 255 - (u16::from(255 - channel) * u16::from(alpha) / 255) as u8;
        Rgb([red, green, blue].map(blend))
    })
}
