//! Images that a server refuses.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use longhaul_core::message::{Image, Message, Prompt, Purpose, Reply, ToolCall};
use longhaul_model::{Delta, Model, ModelError, Request};
use longhaul_testkit::{Provider, error, say, sse};
use serde_json::json;

use crate::support::*;

const IMAGE_BYTES: usize = 30_000;

/// An agent that reads images. Each image's data is its name, padded.
struct Viewer {
    model: Model,
    prompt: Prompt,
    blobs: HashMap<String, Vec<u8>>,
}

impl Viewer {
    fn new(provider: &Provider, settings: &[&str]) -> Self {
        Self { model: model(provider, settings), prompt: prompt(), blobs: HashMap::new() }
    }

    /// Takes a step that reads these images, and gives how often the next request had to be adapted.
    async fn read(&mut self, names: &[&str]) -> Result<usize, ModelError> {
        let call_id = format!("c{}", self.prompt.messages.len());
        let call = ToolCall { id: call_id.clone(), name: "grep".into(), ..ToolCall::default() };
        let mut images = Vec::new();
        for name in names {
            self.blobs.insert(name.to_string(), format!("{name:IMAGE_BYTES$}").into_bytes());
            images.push(Image { media_type: "image/png".into(), blob: name.to_string() });
        }
        self.prompt.messages.push(Message::Assistant(Reply { calls: vec![call], ..Reply::default() }));
        self.prompt.messages.push(Message::Tool { call_id, text: "Read.".into(), is_error: false, images });
        let request = Request {
            purpose: Purpose::Act,
            run: "r1",
            agent: "viewer",
            step: 0,
            prompt: &self.prompt,
            images: &self.blobs,
            style: Default::default(),
            text_only: false,
            reply_room: 4000,
        };
        for adaptations in 0..10 {
            match self.model.complete(&request, &mut |_: Delta<'_>| {}).await {
                Ok(_) => return Ok(adaptations),
                Err(ModelError::Adapted(_)) => {}
                Err(error) => return Err(error),
            }
        }
        panic!("the request is adapted without end");
    }
}

/// The names of the images in a Chat Completions or Responses request.
fn shown(request: &longhaul_testkit::Request) -> Vec<String> {
    let name = |rest: &str| {
        let data = BASE64_STANDARD.decode(rest.split('"').next().unwrap()).unwrap();
        String::from_utf8(data).unwrap().trim().to_owned()
    };
    request.body.to_string().split(";base64,").skip(1).map(name).collect()
}

fn last_shown(provider: &Provider) -> Vec<String> {
    shown(&provider.requests().pop().unwrap())
}

/// A provider that answers with `refusal` when `is_refused` holds for the names of a request's images.
fn refusing(is_refused: fn(&[String]) -> bool, refusal: longhaul_testkit::Reply) -> Provider {
    Provider::new(move |request| if is_refused(&shown(request)) { refusal.clone() } else { say("fine") })
}

fn has_broken(names: &[String]) -> bool {
    names.iter().any(|name| name == "broken")
}

#[tokio::test]
async fn a_broken_image_is_left_out_whatever_the_wording_and_others_are_still_shown() {
    let in_stream = sse([json!({"type": "response.failed", "response": {"error": {"code": "invalid_image"}}})]);
    let cases = [
        ("api=chat", error(400, "", "The image could not be decoded.")),
        ("api=chat", error(400, "", "Invalid image_url in message 7")),
        ("api=chat", error(422, "", "No.")),
        ("api=chat", error(500, "", "Failed to load image")),
        ("api=responses", in_stream),
    ];
    for (api, refusal) in cases {
        let provider = refusing(has_broken, refusal);
        let mut viewer = Viewer::new(&provider, &[api]);
        assert_eq!(viewer.read(&["before"]).await, Ok(0));
        assert_eq!(viewer.read(&["broken"]).await, Ok(1));
        assert_eq!(viewer.read(&["after", "broken"]).await, Ok(0));
        assert_eq!(last_shown(&provider), ["before", "after"]);
        let told = provider.requests().pop().unwrap().text();
        assert!(told.contains("Image 2 of 2 was left out: the provider refused it."), "{told}");
    }
}

#[tokio::test]
async fn an_image_that_came_with_a_broken_one_can_be_read_again() {
    let provider = refusing(has_broken, error(400, "", "Bad image"));
    let mut viewer = Viewer::new(&provider, &[]);
    assert_eq!(viewer.read(&["good", "broken"]).await, Ok(1));
    assert_eq!(viewer.read(&["good"]).await, Ok(0));
    assert_eq!(last_shown(&provider), ["good"]);
}

#[tokio::test]
async fn beyond_a_count_the_oldest_images_go_several_at_a_time() {
    let provider = refusing(|names| names.len() > 4, error(400, "", "Too many images: at most 4."));
    let mut viewer = Viewer::new(&provider, &[]);
    let mut history = Vec::new();
    let mut adaptations = 0;
    for name in ["a", "b", "c", "d", "e", "f", "g", "h"] {
        adaptations += viewer.read(&[name]).await.unwrap();
        history.push(last_shown(&provider).concat());
    }
    assert_eq!(history, ["a", "ab", "abc", "abcd", "de", "def", "defg", "gh"]);
    assert_eq!(adaptations, 1);
    // What the model has not seen yet is given all the room.
    assert_eq!(viewer.read(&["i", "j", "k", "l"]).await, Ok(0));
    assert_eq!(last_shown(&provider).concat(), "ijkl");
}

#[tokio::test]
async fn a_request_of_too_many_bytes_loses_its_oldest_images_and_is_no_overflow() {
    let provider = refusing(|names| names.len() > 3, error(413, "", "Too big"));
    let mut viewer = Viewer::new(&provider, &[]);
    assert_eq!(viewer.read(&["a", "b", "c"]).await, Ok(0));
    assert_eq!(viewer.read(&["d"]).await, Ok(1));
    assert_eq!(last_shown(&provider), ["d"]);
    assert_eq!(viewer.read(&["e"]).await, Ok(0));
    assert_eq!(last_shown(&provider), ["d", "e"]);
}

#[tokio::test]
async fn images_come_back_if_the_refusal_persists_without_them() {
    for status in [400, 413] {
        let provider = Provider::in_order([error(status, "", "No."), error(status, "", "No.")]);
        let mut viewer = Viewer::new(&provider, &[]);
        let outcome = viewer.read(&["a"]).await;
        assert!(matches!(outcome, Err(ModelError::Rejected(_) | ModelError::Overflow { .. })), "{outcome:?}");
        assert!(last_shown(&provider).is_empty());
        assert_eq!(viewer.read(&[]).await, Ok(0));
        assert_eq!(last_shown(&provider), ["a"]);
    }
}

#[tokio::test]
async fn a_model_that_says_it_takes_no_images_is_sent_no_more() {
    let provider = refusing(|names| !names.is_empty(), error(404, "", "No endpoints support image input"));
    let mut viewer = Viewer::new(&provider, &[]);
    assert_eq!(viewer.read(&["a"]).await, Ok(1));
    assert_eq!(viewer.read(&["b"]).await, Ok(0));
    assert!(provider.requests().pop().unwrap().text().contains("cannot see images"));
}
