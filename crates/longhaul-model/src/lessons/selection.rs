//! Which of a prompt's images are sent, and what the model is told of the others.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

use longhaul_core::message::{Message, Prompt};

const UNSEEN: &str = "this model cannot see images";
const MISSING: &str = "its data is missing";
const REFUSED: &str = "the provider refused it. It may be damaged or too large, or the model may not take images";
const REFUSED_TOGETHER: &str = "the provider refused it or another that came with it. Read it by itself to try again";
const TOO_LARGE: &str = "it would make the request larger than the provider takes";
const CROWDED_OUT: &str = "the provider takes only so many in a request, and newer ones came. Read it again if needed";

/// What a server does not take.
#[derive(Debug, Clone, Default)]
pub(crate) struct ImageRules {
    pub(super) blind: bool,
    pub(super) most_images: Option<usize>,
    /// For the messages' text and images together.
    pub(super) most_bytes: Option<usize>,
    /// Each is a [`Slot::blob`] or a [`Slot::place`]. Oldest first.
    pub(super) banned: VecDeque<String>,
}

/// One image in one message.
pub(super) struct Slot {
    message: usize,
    index: usize,
    pub(super) blob: String,
    /// Names the image together with the call that brought it.
    pub(super) place: String,
    /// In base 64.
    pub(super) bytes: usize,
}

/// A prompt with only the images that the server is expected to take.
pub(crate) struct Selection<'a> {
    pub(crate) prompt: Cow<'a, Prompt>,
    /// For each image that was left out, the position of its message.
    pub(crate) left_out: Vec<usize>,
    pub(super) shown: Vec<Slot>,
    /// Roughly. It is counted only if the prompt has images.
    pub(super) text_bytes: usize,
}

impl ImageRules {
    /// Goes through the messages in order, as the prompt grew, so that a longer prompt leaves out the same images
    /// as a shorter one did until it meets a limit again.
    pub(super) fn select<'a>(&self, prompt: &'a Prompt, blobs: &HashMap<String, Vec<u8>>) -> Selection<'a> {
        let mut shown: Vec<Slot> = Vec::new();
        let mut omitted: Vec<(Slot, &'static str)> = Vec::new();
        let mut text_bytes = 0;
        if prompt.messages.iter().all(|message| message.images().is_empty()) {
            return Selection { prompt: Cow::Borrowed(prompt), left_out: Vec::new(), shown, text_bytes };
        }
        // How many of `shown` the model has already replied to.
        let mut seen = 0;
        for (position, message) in prompt.messages.iter().enumerate() {
            if matches!(message, Message::Assistant(_)) {
                seen = shown.len();
            }
            text_bytes += message_bytes(message);
            let room = self.room(text_bytes);
            for slot in slots(position, message, blobs) {
                match self.objection(&slot, room, blobs) {
                    Some(reason) => omitted.push((slot, reason)),
                    None => shown.push(slot),
                }
            }
            let surplus = room.surplus(&shown, seen);
            omitted.extend(shown.drain(..surplus).map(|slot| (slot, CROWDED_OUT)));
            seen = seen.saturating_sub(surplus);
        }
        omitted.sort_by_key(|(slot, _)| (slot.message, slot.index));
        let left_out = omitted.iter().map(|(slot, _)| slot.message).collect();
        Selection { prompt: without(prompt, &omitted), left_out, shown, text_bytes }
    }

    fn room(&self, text_bytes: usize) -> Room {
        Room {
            images: self.most_images.unwrap_or(usize::MAX),
            bytes: self.most_bytes.unwrap_or(usize::MAX).saturating_sub(text_bytes),
        }
    }

    fn objection(&self, slot: &Slot, room: Room, blobs: &HashMap<String, Vec<u8>>) -> Option<&'static str> {
        if self.blind {
            Some(UNSEEN)
        } else if !blobs.contains_key(&slot.blob) {
            Some(MISSING)
        } else if self.banned.contains(&slot.place) {
            Some(REFUSED_TOGETHER)
        } else if self.banned.contains(&slot.blob) {
            Some(REFUSED)
        } else if slot.bytes > room.bytes {
            Some(TOO_LARGE)
        } else {
            None
        }
    }
}

/// What a request has left for images.
#[derive(Clone, Copy)]
struct Room {
    images: usize,
    bytes: usize,
}

impl Room {
    fn holds(self, slots: &[Slot]) -> bool {
        slots.len() <= self.images && total_bytes(slots) <= self.bytes
    }

    /// How many of the oldest `slots` must go. Each removal rewrites the provider's cache from there on, so one
    /// frees half the room, as far as the first `seen` can.
    fn surplus(self, slots: &[Slot], seen: usize) -> usize {
        if self.holds(slots) {
            return 0;
        }
        let half = Self { images: self.images / 2, bytes: self.bytes / 2 };
        let mut surplus = 0;
        while surplus < seen && !half.holds(&slots[surplus..]) {
            surplus += 1;
        }
        while !self.holds(&slots[surplus..]) {
            surplus += 1;
        }
        surplus
    }
}

pub(super) fn total_bytes(slots: &[Slot]) -> usize {
    slots.iter().map(|slot| slot.bytes).sum()
}

fn message_bytes(message: &Message) -> usize {
    const BYTES_PER_TOKEN: usize = 4;
    match message {
        Message::User { text, .. } | Message::Tool { text, .. } => text.len(),
        Message::Assistant(reply) => reply.tokens() as usize * BYTES_PER_TOKEN,
    }
}

fn slots(position: usize, message: &Message, blobs: &HashMap<String, Vec<u8>>) -> Vec<Slot> {
    let call = match message {
        Message::Tool { call_id, .. } => call_id.as_str(),
        Message::User { .. } | Message::Assistant(_) => "",
    };
    let slots = message.images().iter().enumerate().map(|(index, image)| Slot {
        message: position,
        index,
        blob: image.blob.clone(),
        place: format!("{} from {call}", image.blob),
        bytes: blobs.get(&image.blob).map_or(0, |data| data.len().div_ceil(3) * 4),
    });
    slots.collect()
}

/// `prompt` with a note for each of the `omitted` images, which are in the prompt's order.
fn without<'a>(prompt: &'a Prompt, omitted: &[(Slot, &'static str)]) -> Cow<'a, Prompt> {
    let mut prompt = Cow::Borrowed(prompt);
    for of_message in omitted.chunk_by(|one, other| one.0.message == other.0.message) {
        let message = &mut prompt.to_mut().messages[of_message[0].0.message];
        let (Message::User { text, images } | Message::Tool { text, images, .. }) = message else { continue };
        let total = images.len();
        for (removed, (slot, reason)) in of_message.iter().enumerate() {
            images.remove(slot.index - removed);
            let which = if total == 1 { "An image".to_owned() } else { format!("Image {} of {total}", slot.index + 1) };
            text.push_str(&format!("\n[{which} was left out: {reason}.]"));
        }
    }
    prompt
}
