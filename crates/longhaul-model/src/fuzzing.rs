//! What `longhaul-fuzz` calls.

use longhaul_core::message::Reply;
use longhaul_core::settings::Api;

use crate::{text_mode, wire};

/// Each line of `events` is one event of a stream. Each is also tried as a reply that was not streamed.
pub fn assemble(events: &str) {
    for api in [Api::Chat, Api::Responses, Api::Anthropic] {
        let mut assembler = wire::assembler(api);
        for event in events.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok()) {
            let mut unstreamed = wire::assembler(api);
            if unstreamed.take_body(event.clone(), &mut |_| {}).is_ok() {
                let _ = unstreamed.finish();
            }
            if let Err(error) = assembler.take_event(event, &mut |_| {}) {
                error.classify(Default::default());
            }
        }
        assembler.take_done();
        if let Ok(completion) = assembler.finish() {
            assert_storable(&completion.reply);
        }
    }
}

pub fn read_text_calls(text: &str) {
    let mut reply = Reply { text: text.to_owned(), ..Reply::default() };
    text_mode::read(&mut reply, &Default::default());
    assert_storable(&reply);
}

/// A reply that the journal could not read back would count as damage. The event wraps it in one more level.
fn assert_storable(reply: &Reply) {
    let stored = serde_json::to_string(&[reply]).expect("a reply is JSON");
    serde_json::from_str::<[Reply; 1]>(&stored).expect("a stored reply can be read");
}
