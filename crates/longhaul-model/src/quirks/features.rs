//! Optional features of a request. Each is on by default because it helps, and is given up if the server refuses it.

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Feature {
    /// Claude streams a call's arguments as it writes them, where it would otherwise be silent until the last.
    EagerInput,
    /// The same, for GLM.
    ToolStream,
    /// Claude's notes between calls are shown.
    ThinkingUpdates,
    /// The notes come mixed with a summary of the reasoning. This needs no beta.
    ThinkingSummaries,
    /// Tools that were loaded on the way are sent at their place among the messages, which keeps the cache.
    ToolAdditions,
}

impl Feature {
    pub(crate) const ALL: [Self; 5] =
        [Self::EagerInput, Self::ToolStream, Self::ThinkingUpdates, Self::ThinkingSummaries, Self::ToolAdditions];

    /// The words that a refusal of it uses, in lower case.
    pub(super) fn refusal_words(self) -> &'static [&'static str] {
        match self {
            Self::EagerInput => &["eager_input_streaming"],
            Self::ToolStream => &["tool_stream"],
            Self::ThinkingUpdates | Self::ThinkingSummaries => &["display"],
            Self::ToolAdditions => {
                &["tool_addition", "inline-tools", "role 'system'", "role \"system\"", "additional_tools", "].tools["]
            }
        }
    }

    /// What the user is told once it is refused.
    pub(super) fn notice(self) -> &'static str {
        match self {
            Self::EagerInput => "refuses `eager_input_streaming`, so it is left out",
            Self::ToolStream => "refuses `tool_stream`, so it is left out",
            Self::ThinkingUpdates => "refuses to show its progress notes alone, so its thinking is summarised",
            Self::ThinkingSummaries => "refuses `thinking.display`, so it is left out",
            Self::ToolAdditions => "refuses tools among the messages, so loaded tools join the list at the start",
        }
    }
}
