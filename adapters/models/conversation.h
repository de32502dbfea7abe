/*
 * How a cell holds a conversation with a chat model. Its input `conversation` is
 *
 *     {"contract":"algal.conversation.v1","instructions"?:TEXT,"messages":[MESSAGE...]}
 *
 * which the chat executor sends as real messages, after the prompt and the instructions, and before the cell's own
 * tool log. A MESSAGE is one of
 *
 *     {"role":"user","text":TEXT,"images"?:[{"mimeType":TEXT,"blob":DIGEST}...]}
 *     {"role":"assistant","text":TEXT}
 *     {"role":"tool","tool":NAME,"inputs":{...},"output":{...},"text"?:TEXT}
 *
 * An image's bytes are a blob in the host's store. A tool output of the form {"text","error"?,"truncated"?,"images"?}
 * is shown to the model as that text, and any other as JSON.
 *
 * A tool call is answered as {"tool","inputs","text"?}; `text` is what the model said with it, already streamed to the
 * observer. Several calls made at once are handed out one a turn with no further request, also across runs, provided
 * that the conversation only grows by those calls.
 */
#pragma once

#define CONVERSATION_CONTRACT "algal.conversation.v1"
