//! A run's replies as a script, which plays them again without a model.

use indexmap::IndexMap;
use longhaul_core::event::{Event, Record, Seq};
use longhaul_core::ids::{ROOT, split_label};
use longhaul_core::message::{Purpose, Reply};
use longhaul_core::{text, yaml};
use serde_json::{Value, json};

use crate::{Result, Runtime};

#[derive(Default, Clone)]
struct Part {
    name: String,
    task: String,
    replies: Vec<(Seq, Value)>,
}

fn scripted(reply: Reply) -> Value {
    let calls =
        Vec::from_iter(reply.calls.into_iter().map(|call| json!({"tool": call.name, "arguments": call.arguments})));
    let fields = [("say", json!(reply.text)), ("calls", json!(calls))];
    fields.into_iter().filter(|(_, value)| *value != "" && *value != json!([])).collect()
}

/// The YAML of a script that gives the replies of run `id`. What a rewind has undone is left out.
pub async fn script(runtime: &Runtime, id: &str) -> Result<String> {
    let (mut parts, mut said, mut script) = (IndexMap::<String, Part>::new(), Vec::new(), json!({"literal": true}));
    // The script gets the last of each field's texts that no rewind has undone.
    let mut fields = Vec::new();
    let mut after = 0;
    while let page @ [.., last] = &runtime.services.store.read(id, after).await?[..] {
        after = last.seq;
        for Record { seq, agent, event, .. } in page.iter().cloned() {
            let (name, key) = split_label(agent.as_deref().unwrap_or_default());
            match event {
                Event::AgentStarted { assignment: Some(given), .. } => {
                    // An agent that continues another's context goes on counting its steps.
                    let before = given.continues.and_then(|earlier| parts.get(&earlier).cloned()).unwrap_or_default();
                    parts.insert(key.to_owned(), Part { name: name.to_owned(), task: given.task, ..before });
                }
                Event::Replied { reply, .. } => {
                    parts.entry(key.to_owned()).or_default().replies.push((seq, scripted(reply)))
                }
                Event::Said { text, .. } => said.push((seq, text)),
                Event::Checkpointed(checkpoint) => fields.push((seq, "checkpoint", json!(checkpoint.text))),
                Event::Consulted { purpose: Purpose::Read, answer: Some((_, answer)), .. } => {
                    fields.push((seq, "read", json!(answer)))
                }
                Event::Rewound { to, .. } => {
                    parts.values_mut().for_each(|part| part.replies.retain(|(seq, _)| *seq < to));
                    said.retain(|(seq, _)| *seq < to);
                    fields.retain(|(seq, ..)| *seq < to);
                }
                _ => {}
            }
        }
    }
    for (_, field, text) in fields {
        script[field] = text;
    }
    let replies = |part: Part| Value::from_iter(part.replies.into_iter().map(|(_, reply)| reply));
    if let Some(top) = parts.shift_remove(ROOT) {
        script["replies"] = replies(top);
    }
    let below = parts.into_values().filter(|part| !part.replies.is_empty());
    let tasks = Vec::from_iter(
        below.map(|part| json!({"agent": part.name, "task": part.task, "replies": replies(part.clone())})),
    );
    if !tasks.is_empty() {
        script["tasks"] = tasks.into();
    }
    let messages = String::from_iter(
        said.iter().map(|(_, words)| format!("#   {}\n", text::brief(words, 300).replace(char::is_control, " "))),
    );
    Ok(format!(
        "# The replies of run {id}, for --model script:FILE. Its user said:\n{messages}{}",
        yaml::write(&script)
    ))
}
