// Words events for a log that can only be appended to.
import type { Event } from "./events";

const BRIEF_CHARACTERS = 200;

/** `text` with whatever could disguise a command written out as an escape. */
export function printable(text: string): string {
  const escape = (character: string) => `\\u{${character.charCodeAt(0).toString(16)}}`;
  return text.replaceAll("\r\n", "\n").replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, escape);
}

function brief(text: string): string {
  const line = text.trim().split("\n", 1)[0] ?? "";
  return line.length > BRIEF_CHARACTERS ? `${line.slice(0, BRIEF_CHARACTERS)}…` : line;
}

function describe(event: Event): string {
  switch (event.type) {
    case "message":
      return event.role === "user" ? `> ${event.text}` : event.role === "assistant" ? event.text : "";
    case "tool_started":
      return `${event.tool} ${brief(JSON.stringify(event.arguments))}`;
    case "tool_finished":
      return event.ok ? "" : `${event.tool} failed: ${brief(event.output)}`;
    case "question":
    case "notice":
    case "error":
      return event.text;
    default:
      return "";
  }
}

export class Transcript {
  /** The reply in progress. Only the top agent's is streamed, since those of the others would interleave. */
  private attempt = "";
  private streamed = "";
  private lastReply = "";

  /** The text to append for `event`. */
  add(event: Event): string {
    if (event.type === "delta") {
      if (event.reasoning || event.instance) return "";
      const gap = event.attempt === this.attempt ? "" : this.endReply();
      this.attempt = event.attempt;
      this.streamed += event.text;
      return gap + printable(event.text);
    }
    if (event.type === "run_finished") {
      const isNews = event.status !== "waiting" && event.result.trim() !== this.lastReply.trim();
      return `${this.endReply()}[${event.status}]${isNews ? ` ${printable(event.result)}` : ""}\n`;
    }
    if (event.type === "message" && event.role === "assistant" && !event.instance) {
      this.lastReply = event.text;
      // A slow reader misses deltas. The stored reply is whole.
      if (this.streamed && this.streamed.trim() === event.text.trim()) return this.endReply();
    }
    const line = describe(event);
    return line && `${this.endReply()}${event.instance ? `${event.agent}: ` : ""}${printable(line.trimEnd())}\n`;
  }

  private endReply(): string {
    const gap = this.streamed ? "\n" : "";
    this.streamed = "";
    return gap;
  }
}
