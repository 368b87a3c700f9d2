/* Sound conversations for the wire target. Tickets count from 1, and the segment's token is 0. */
#include "test/fuzz/fuzz.h"
#include "test/fuzz/wire.h"
#include "zmq/segment.h"
#include "zmq/wire.h"

#include <string.h>

static void add_byte(Buffer *script, unsigned byte) { *(uint8_t *)buffer_extend(script, 1) = byte; }

static void add_step(Buffer *script, Action action, unsigned argument) {
  add_byte(script, argument << ACTION_BITS | action);
}

static void add_frame(Buffer *script, const void *bytes, size_t size, bool more) {
  add_byte(script, size | (more ? MORE_FRAMES : 0));
  buffer_append(script, bytes, size);
}

static void add_message(Buffer *script, WireHeader header, const void *body, size_t size) {
  memcpy(header.magic, "ROSI", sizeof header.magic);
  header.version = WIRE_VERSION;
  add_step(script, MESSAGE, 0);
  add_frame(script, &header, sizeof header, size > 0);
  if (size) add_frame(script, body, size, false);
}

static void talk_to_receiver(Buffer *script) {
  add_step(script, CONNECTION, 0);
  add_step(script, OWN_MOVE, 31);
  add_message(script, (WireHeader){.kind = WIRE_BATCH, .ticket = 1, .size = 4}, "data", 4);
  for (uint64_t ticket = 2; ticket < 4; ticket++)
    add_message(script, (WireHeader){.kind = WIRE_SHARED_BATCH, .ticket = ticket, .size = 8},
                &(Locator){.offset = 8}, sizeof(Locator));
  add_step(script, OWN_MOVE, 33);
  add_message(script, (WireHeader){.kind = WIRE_PING}, NULL, 0);
  add_message(script, (WireHeader){.kind = WIRE_REFUSE}, "why", 3);
  add_step(script, CONNECTION, 1);
  add_step(script, WAIT, 40);
}

static void talk_to_sender(Buffer *script) {
  add_step(script, OWN_MOVE, 0);
  add_step(script, OWN_MOVE, 1);
  add_message(script,
              (WireHeader){.kind = WIRE_CREDIT, .size = 1000, .count = 2, .flags = CREDIT_CAN_MAP},
              NULL, 0);
  add_message(script, (WireHeader){.kind = WIRE_RETURN, .ticket = 1}, NULL, 0);
  add_message(script, (WireHeader){.kind = WIRE_REFUSE, .ticket = 2}, "why", 3);
  add_step(script, WAIT, 4);
  add_message(script, (WireHeader){.kind = WIRE_ACKNOWLEDGE, .ticket = 3}, NULL, 0);
  add_step(script, CONNECTION, 1);
  add_step(script, WAIT, 4);
}

static void talk_to_control(Buffer *script) {
  static const char request[] =
      "{\"version\": 1, \"command\": \"check\", \"set\": [\"a.b=\\u00e9\"]}";
  add_step(script, MESSAGE, 0);
  add_frame(script, "", 0, true);
  add_frame(script, request, strlen(request), false);
  add_step(script, OWN_MOVE, 0);
  add_frame(script, "{\"ok\":true}", strlen("{\"ok\":true}"), false);
}

void fuzz_make_seeds(Seeds *seeds) {
  static void (*const talk[N_ENDS])(Buffer *) = {talk_to_receiver, talk_to_sender, talk_to_control};
  for (End end = 0; end < N_ENDS; end++) {
    Buffer script = {0};
    add_byte(&script, end);
    talk[end](&script);
    seeds_add(seeds, script.data, script.size);
    buffer_free(&script);
  }
}
