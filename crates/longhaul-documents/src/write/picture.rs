//! Loads the pictures that a document shows, and fits them to the page.

use imagesize::ImageType;
use office_oxide::ir::ImageFormat;

/// Gives the bytes of the picture at a path.
pub type Pictures<'a> = &'a dyn Fn(&str) -> Result<Vec<u8>, String>;

#[derive(Clone, Copy)]
pub(super) struct Size {
    pub(super) width: u64,
    pub(super) height: u64,
}

pub(super) struct Picture {
    pub(super) bytes: Vec<u8>,
    pub(super) format: ImageFormat,
    pub(super) pixels: Size,
}

impl Picture {
    pub(super) fn load(path: &str, pictures: Pictures<'_>) -> Result<Self, String> {
        let bytes = pictures(path)?;
        let unsupported = || format!("{path} is not a PNG, JPEG or GIF image");
        let format = match imagesize::image_type(&bytes) {
            Ok(ImageType::Png) => ImageFormat::Png,
            Ok(ImageType::Jpeg) => ImageFormat::Jpeg,
            Ok(ImageType::Gif) => ImageFormat::Gif,
            _ => return Err(unsupported()),
        };
        let size = imagesize::blob_size(&bytes).map_err(|_| unsupported())?;
        let pixels = Size { width: size.width.max(1) as u64, height: size.height.max(1) as u64 };
        Ok(Self { bytes, format, pixels })
    }

    /// The largest size in the picture's own proportions that fits `room`.
    pub(super) fn fit(&self, room: Size) -> Size {
        let Size { width, height } = self.pixels;
        let is_wider_than_room = width * room.height > height * room.width;
        if is_wider_than_room {
            Size { width: room.width, height: room.width * height / width }
        } else {
            Size { width: room.height * width / height, height: room.height }
        }
    }
}
