//! A run's replies as a script, which plays them again without a model.

use indexmap::IndexMap;
use longhaul_core::event::{Event, Record, Seq};
use longhaul_core::ids::{AgentKey, ROOT, RunId, split_label};
use longhaul_core::message::{Purpose, Reply};
use longhaul_core::{text, yaml};
use serde_json::{Map, Value, json};

use crate::{Result, Runtime};

/// How much of each of the user's messages the script's opening comment quotes.
const MAX_QUOTED_CHARACTERS: usize = 300;

/// The YAML of a script that gives the replies of run `id`. What a rewind has undone is left out.
pub async fn replay_script(runtime: &Runtime, id: &str) -> Result<String> {
    let id = RunId::new(id);
    let mut transcript = Transcript::default();
    let mut after = 0;
    loop {
        let page = runtime.services.store.read(&id, after).await?;
        let Some(last) = page.last() else { break };
        after = last.seq;
        for record in page {
            transcript.apply(record);
        }
    }

    let mut comment = format!("# The replies of run {id}, for --model script:FILE. Its user said:\n");
    for (_, message) in &transcript.messages {
        let line = text::brief(message, MAX_QUOTED_CHARACTERS).replace(char::is_control, " ");
        comment += &format!("#   {line}\n");
    }
    Ok(format!("{comment}{}", yaml::write(&transcript.into_script())))
}

/// What a script needs of a journal. Each item has its event's number, so that a rewind can take it out again.
#[derive(Default)]
struct Transcript {
    agents: IndexMap<AgentKey, AgentReplies>,
    /// What the user said.
    messages: Vec<(Seq, String)>,
    side_replies: Vec<SideReply>,
}

#[derive(Default)]
struct AgentReplies {
    name: String,
    task: String,
    replies: Vec<(Seq, Value)>,
}

/// The reply to a request that is no step, such as for a checkpoint. A script holds only the last of each kind.
struct SideReply {
    seq: Seq,
    /// The script's field for this kind.
    field: &'static str,
    text: Value,
}

impl Transcript {
    fn apply(&mut self, record: Record) {
        let Record { seq, agent, event, .. } = record;
        let (name, key) = split_label(agent.as_deref().unwrap_or_default());
        match event {
            Event::AgentStarted { assignment: Some(assignment), .. } => {
                // An agent that continues another's context goes on counting its steps.
                let earlier = assignment.continues.as_ref().and_then(|earlier| self.agents.get(earlier));
                let replies = earlier.map(|earlier| earlier.replies.clone()).unwrap_or_default();
                self.agents.insert(key, AgentReplies { name: name.to_owned(), task: assignment.task, replies });
            }
            Event::Replied { reply, .. } => {
                let agent = self.agents.entry(key).or_default();
                agent.replies.push((seq, scripted_reply(reply)));
            }
            Event::Said { text, .. } => self.messages.push((seq, text)),
            Event::Checkpointed(checkpoint) => {
                self.side_replies.push(SideReply { seq, field: "checkpoint", text: json!(checkpoint.text) });
            }
            Event::Consulted { purpose: Purpose::Read, answer: Some((_, answer)), .. } => {
                self.side_replies.push(SideReply { seq, field: "read", text: json!(answer) });
            }
            Event::Rewound { to, .. } => self.keep_only_before(to),
            _ => {}
        }
    }

    fn keep_only_before(&mut self, end: Seq) {
        for agent in self.agents.values_mut() {
            agent.replies.retain(|(seq, _)| *seq < end);
        }
        self.messages.retain(|(seq, _)| *seq < end);
        self.side_replies.retain(|reply| reply.seq < end);
    }

    fn into_script(mut self) -> Value {
        let mut script = json!({"literal": true});
        for reply in self.side_replies {
            script[reply.field] = reply.text;
        }
        if let Some(root) = self.agents.shift_remove(ROOT) {
            script["replies"] = without_seqs(root.replies);
        }

        let mut tasks = Vec::new();
        for AgentReplies { name, task, replies } in self.agents.into_values() {
            if !replies.is_empty() {
                tasks.push(json!({"agent": name, "task": task, "replies": without_seqs(replies)}));
            }
        }
        if !tasks.is_empty() {
            script["tasks"] = Value::Array(tasks);
        }
        script
    }
}

fn without_seqs(replies: Vec<(Seq, Value)>) -> Value {
    replies.into_iter().map(|(_, reply)| reply).collect()
}

fn scripted_reply(reply: Reply) -> Value {
    let mut fields = Map::new();
    if !reply.text.is_empty() {
        fields.insert("say".to_owned(), Value::String(reply.text));
    }
    if !reply.calls.is_empty() {
        let calls = reply.calls.iter().map(|call| json!({"tool": call.name, "arguments": call.arguments}));
        fields.insert("calls".to_owned(), calls.collect());
    }
    Value::Object(fields)
}
