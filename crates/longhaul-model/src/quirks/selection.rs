//! Which of a prompt's images are sent, and what the model is told of the others.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

use longhaul_core::message::{Message, Prompt};

// The reasons that the model is given for a missing image.
const NO_VISION: &str = "this model cannot see images";
const MISSING: &str = "its data is missing";
const REFUSED: &str = "the provider refused it. It may be damaged or too large, or the model may not take images";
const REFUSED_TOGETHER: &str = "the provider refused it or another that came with it. Read it by itself to try again";
const TOO_LARGE: &str = "it would make the request larger than the provider takes";
const CROWDED_OUT: &str = "the provider takes only so many in a request, and newer ones came. Read it again if needed";

/// What a server does not take.
#[derive(Debug, Clone, Default)]
pub(crate) struct ImageRules {
    pub(super) refuses_all: bool,
    pub(super) max_images: Option<usize>,
    /// For the messages' text and images together.
    pub(super) max_bytes: Option<usize>,
    /// Each is a [`PromptImage::blob`] or a [`PromptImage::occurrence`]. Oldest first.
    pub(super) banned: VecDeque<String>,
}

/// One image in one message.
pub(super) struct PromptImage {
    message: usize,
    index: usize,
    pub(super) blob: String,
    /// Names the image together with the call that brought it.
    pub(super) occurrence: String,
    /// Its size in base 64.
    pub(super) bytes: usize,
}

/// An image that is left out of a request.
struct Omission {
    image: PromptImage,
    reason: &'static str,
}

/// A prompt with only the images that the server is expected to take.
pub(crate) struct ImageSelection<'a> {
    pub(crate) prompt: Cow<'a, Prompt>,
    /// For each image that was left out, the position of its message.
    pub(crate) left_out: Vec<usize>,
    pub(super) shown: Vec<PromptImage>,
    /// The rough size of the messages' text. It is counted only if the prompt has images.
    pub(super) text_bytes: usize,
}

impl ImageRules {
    /// Goes through the messages in order, as the prompt grew, so that a longer prompt leaves out the same images
    /// as a shorter one did until it meets a limit again.
    pub(super) fn select<'a>(&self, prompt: &'a Prompt, blobs: &HashMap<String, Vec<u8>>) -> ImageSelection<'a> {
        let mut shown: Vec<PromptImage> = Vec::new();
        let mut omitted: Vec<Omission> = Vec::new();
        let mut text_bytes = 0;
        if prompt.messages.iter().all(|message| message.images().is_empty()) {
            return ImageSelection { prompt: Cow::Borrowed(prompt), left_out: Vec::new(), shown, text_bytes };
        }

        // How many of `shown` the model has already replied to.
        let mut seen = 0;
        for (position, message) in prompt.messages.iter().enumerate() {
            if matches!(message, Message::Assistant(_)) {
                seen = shown.len();
            }
            text_bytes += message_bytes(message);
            let capacity = self.capacity(text_bytes);
            for image in images_in(position, message, blobs) {
                match self.reason_to_omit(&image, capacity, blobs) {
                    Some(reason) => omitted.push(Omission { image, reason }),
                    None => shown.push(image),
                }
            }
            let surplus = capacity.surplus(&shown, seen);
            omitted.extend(shown.drain(..surplus).map(|image| Omission { image, reason: CROWDED_OUT }));
            seen = seen.saturating_sub(surplus);
        }

        omitted.sort_by_key(|omission| (omission.image.message, omission.image.index));
        let left_out = omitted.iter().map(|omission| omission.image.message).collect();
        ImageSelection { prompt: replace_with_notes(prompt, &omitted), left_out, shown, text_bytes }
    }

    fn capacity(&self, text_bytes: usize) -> Capacity {
        Capacity {
            images: self.max_images.unwrap_or(usize::MAX),
            bytes: self.max_bytes.unwrap_or(usize::MAX).saturating_sub(text_bytes),
        }
    }

    fn reason_to_omit(
        &self,
        image: &PromptImage,
        capacity: Capacity,
        blobs: &HashMap<String, Vec<u8>>,
    ) -> Option<&'static str> {
        if self.refuses_all {
            Some(NO_VISION)
        } else if !blobs.contains_key(&image.blob) {
            Some(MISSING)
        } else if self.banned.contains(&image.occurrence) {
            Some(REFUSED_TOGETHER)
        } else if self.banned.contains(&image.blob) {
            Some(REFUSED)
        } else if image.bytes > capacity.bytes {
            Some(TOO_LARGE)
        } else {
            None
        }
    }
}

/// What a request has left for images.
#[derive(Clone, Copy)]
struct Capacity {
    images: usize,
    bytes: usize,
}

impl Capacity {
    fn holds(self, images: &[PromptImage]) -> bool {
        images.len() <= self.images && total_bytes(images) <= self.bytes
    }

    /// How many of the oldest `images` must go. Each removal voids the provider's cache from there on. So a removal
    /// frees half the capacity, as far as it can by taking only the first `seen`, which the model has replied to.
    fn surplus(self, images: &[PromptImage], seen: usize) -> usize {
        if self.holds(images) {
            return 0;
        }
        let half = Self { images: self.images / 2, bytes: self.bytes / 2 };
        let mut surplus = 0;
        while surplus < seen && !half.holds(&images[surplus..]) {
            surplus += 1;
        }
        while !self.holds(&images[surplus..]) {
            surplus += 1;
        }
        surplus
    }
}

pub(super) fn total_bytes(images: &[PromptImage]) -> usize {
    images.iter().map(|image| image.bytes).sum()
}

fn message_bytes(message: &Message) -> usize {
    const BYTES_PER_TOKEN: usize = 4;
    match message {
        Message::User { text, .. } | Message::Tool { text, .. } => text.len(),
        Message::Assistant(reply) => reply.tokens() as usize * BYTES_PER_TOKEN,
    }
}

fn images_in(position: usize, message: &Message, blobs: &HashMap<String, Vec<u8>>) -> Vec<PromptImage> {
    let call = match message {
        Message::Tool { call_id, .. } => call_id.as_str(),
        Message::User { .. } | Message::Assistant(_) => "",
    };
    let images = message.images().iter().enumerate().map(|(index, image)| PromptImage {
        message: position,
        index,
        blob: image.blob.clone(),
        occurrence: format!("{} from {call}", image.blob),
        bytes: blobs.get(&image.blob).map_or(0, |data| data.len().div_ceil(3) * 4),
    });
    images.collect()
}

/// `prompt` with a note for each of the `omitted` images, which are in the prompt's order.
fn replace_with_notes<'a>(prompt: &'a Prompt, omitted: &[Omission]) -> Cow<'a, Prompt> {
    let mut prompt = Cow::Borrowed(prompt);
    for of_message in omitted.chunk_by(|one, other| one.image.message == other.image.message) {
        let message = &mut prompt.to_mut().messages[of_message[0].image.message];
        let (Message::User { text, images } | Message::Tool { text, images, .. }) = message else { continue };
        let total = images.len();
        for (removed, Omission { image, reason }) in of_message.iter().enumerate() {
            images.remove(image.index - removed);
            let which =
                if total == 1 { "An image".to_owned() } else { format!("Image {} of {total}", image.index + 1) };
            text.push_str(&format!("\n[{which} was left out: {reason}.]"));
        }
    }
    prompt
}
