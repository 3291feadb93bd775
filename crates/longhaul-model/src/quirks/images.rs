//! What a server has shown of the images that it takes, and which to blame when it refuses a request.

use std::collections::VecDeque;
use std::sync::LazyLock;

use longhaul_core::text;
use regex::Regex;

use super::selection::{ImageRules, ImageSelection, PromptImage, total_bytes};
use super::{QUOTED_REFUSAL_CHARACTERS, mentions};
use crate::Request;

/// How many accepted images are remembered, and how many banned ones. It is more than the largest window holds.
const MAX_REMEMBERED: usize = 2048;

/// A field's name alone is not enough: the refusal of one damaged image names `image_url` too.
const NO_IMAGES_WORDS: &[&str] = &[
    "support image input",
    "support images",
    "image input is not supported",
    "image inputs are not supported",
    "image_url is only supported",
    "variant `image_url`",
    "at most 0 image",
    "not a multimodal",
    "multi-modal",
];
const BAD_IMAGE_WORDS: &[&str] = &["support", "decod", "load image", "format", "invalid", "process"];

static TOO_MANY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"too many (\w+ )?images|many-image|number of (\w+ )?images|(most|to|than|of) \d+ image|images per|image count|too much media")
        .expect("valid pattern")
});
static STATED_COUNT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:at most|up to|more than|maximum|max|limit|allowed|>)(?: of| is)?\W{0,3}(\d+)")
        .expect("valid pattern")
});
static TOO_LARGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^413\b|request_too_large|(payload|entity|body|request) (size|(is )?too large)|total (\w+ )?size")
        .expect("valid pattern")
});

/// Whether a `refusal`, in lower case, is of the request's bytes. Some servers answer 413 to too many tokens.
pub(crate) fn is_about_bytes(refusal: &str) -> bool {
    TOO_LARGE.is_match(refusal) && !refusal.contains("token")
}

/// Whether an error, in lower case, says that an image cannot be taken.
pub(crate) fn blames_an_image(error: &str) -> bool {
    mentions(error, NO_IMAGES_WORDS) || (error.contains("image") && mentions(error, BAD_IMAGE_WORDS))
}

pub(crate) struct ImageQuirks {
    rules: ImageRules,
    /// The blobs that have been in a request which the server took, oldest first.
    accepted: VecDeque<String>,
}

impl ImageQuirks {
    pub(crate) fn new(refuses_all: bool) -> Self {
        Self { rules: ImageRules { refuses_all, ..ImageRules::default() }, accepted: VecDeque::new() }
    }

    /// The request's prompt, under what is known and what is guessed.
    pub(crate) fn select<'a>(&self, request: &Request<'a>, guess: &ImageRules) -> ImageSelection<'a> {
        let mut rules = self.rules.clone();
        tighten(&mut rules, guess);
        rules.select(request.prompt, request.images)
    }

    /// The server took `sent`, so the `guess` that shaped it was right.
    pub(crate) fn confirm(&mut self, sent: &ImageSelection<'_>, guess: &ImageRules) {
        tighten(&mut self.rules, guess);
        for image in &sent.shown {
            if !self.accepted.contains(&image.blob) {
                self.accepted.push_back(image.blob.clone());
            }
        }
        for remembered in [&mut self.accepted, &mut self.rules.banned] {
            let surplus = remembered.len().saturating_sub(MAX_REMEMBERED);
            remembered.drain(..surplus);
        }
    }

    /// Changes `guess` so that it leaves out more of `sent`, and says how. `None` if no image can be the cause of
    /// the `refusal`, which is in lower case.
    pub(crate) fn suspect(&self, refusal: &str, sent: &ImageSelection<'_>, guess: &mut ImageRules) -> Option<String> {
        let count = sent.shown.len();
        let bytes = total_bytes(&sent.shown);
        if count == 0 {
            return None;
        }
        if self.accepted.is_empty() && mentions(refusal, NO_IMAGES_WORDS) {
            guess.refuses_all = true;
            return Some("refuses images, so they are left out".to_owned());
        }
        if count > 1 && TOO_MANY.is_match(refusal) {
            let limit = stated_count(refusal, count).unwrap_or(count * 3 / 4);
            guess.max_images = Some(limit);
            return Some(format!("refuses {count} images at once, so the oldest are left out beyond {limit}"));
        }
        if bytes > 0 && is_about_bytes(refusal) {
            guess.max_bytes = Some(sent.text_bytes + bytes / 4 * 3);
            return Some("refuses a request of this size, so images are left out, the oldest first".to_owned());
        }
        self.ban(refusal, sent, guess)
    }

    /// Bans the images that the server has never accepted, or else all of them if the refusal mentions images.
    fn ban(&self, refusal: &str, sent: &ImageSelection<'_>, guess: &mut ImageRules) -> Option<String> {
        let untried: Vec<&PromptImage> =
            sent.shown.iter().filter(|image| !self.accepted.contains(&image.blob)).collect();
        // Of several images, most are fine. Only these occurrences of them are banned, so that each can be read again.
        let banned: Vec<String> = match untried.as_slice() {
            [only] => vec![only.blob.clone()],
            [] if refusal.contains("image") => sent.shown.iter().map(|image| image.occurrence.clone()).collect(),
            [] => return None,
            several => several.iter().map(|image| image.occurrence.clone()).collect(),
        };
        let images = text::count(banned.len() as u64, "image");
        guess.banned.extend(banned);
        let quoted = text::brief(refusal, QUOTED_REFUSAL_CHARACTERS);
        Some(format!("refuses the request ({quoted}), so it is sent again without {images}"))
    }
}

/// The limit that a refusal of `sent` images states. Other figures, such as sizes in pixels, are too large for one.
fn stated_count(refusal: &str, sent: usize) -> Option<usize> {
    let mut figures = STATED_COUNT.captures_iter(refusal).filter_map(|found| found[1].parse::<usize>().ok());
    figures.find(|figure| (1..sent).contains(figure))
}

/// Makes `rules` leave out all that `more` does.
fn tighten(rules: &mut ImageRules, more: &ImageRules) {
    rules.refuses_all |= more.refuses_all;
    rules.max_images = rules.max_images.into_iter().chain(more.max_images).min();
    rules.max_bytes = rules.max_bytes.into_iter().chain(more.max_bytes).min();
    rules.banned.extend(more.banned.iter().cloned());
}
