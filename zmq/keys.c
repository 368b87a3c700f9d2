#include "zmq/keys.h"

#include "base/files.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zmq.h>

enum { MAX_KEY_FILE_SIZE = 1 << 20 };

static bool add_line(Buffer *keys, char *line) {
  line[strcspn(line, " \t")] = '\0';
  if (!*line || strcmp(line, "#") == 0) return true;
  return strlen(line) == KEY_TEXT_SIZE && zmq_z85_decode(buffer_extend(keys, KEY_SIZE), line);
}

bool keys_read(Buffer *keys, const char *path, Error *error) {
  Buffer text = {0};
  bool ok = text_read(&text, path, MAX_KEY_FILE_SIZE, error);
  char *rest = (char *)text.data;
  for (int number = 1; ok && rest; number++) {
    char *line = strsep(&rest, "\n");
    ok = add_line(keys, line + strspn(line, " \t")) ||
         FAIL(error, "%s, line %d: expected a key of %d characters, as `rossi keys` writes", path,
              number, KEY_TEXT_SIZE);
  }
  buffer_free(&text);
  return ok && (keys->size || FAIL(error, "%s holds no key", path));
}

bool key_read(Key *key, const char *path, Error *error) {
  Buffer keys = {0};
  const bool ok = keys_read(&keys, path, error) &&
                  (keys.size == sizeof *key || FAIL(error, "%s holds more than one key", path));
  if (ok) memcpy(key, keys.data, sizeof *key);
  buffer_free(&keys);
  return ok;
}

bool key_pair_read(KeyPair *pair, const char *path, Error *error) {
  struct stat status;
  if (stat(path, &status) == 0 && status.st_mode & S_IRWXO)
    return FAIL(error, "%s is open to every user: a secret key needs `chmod 600`", path);
  if (!key_read(&pair->secret, path, error)) return false;
  char secret[KEY_TEXT_SIZE + 1], public[KEY_TEXT_SIZE + 1];
  zmq_z85_encode(secret, pair->secret.bytes, KEY_SIZE);
  if (zmq_curve_public(public, secret) != 0)
    return FAIL(error, "cannot use %s: %s", path, zmq_strerror(errno));
  zmq_z85_decode(pair->public.bytes, public);
  return true;
}

static bool write_key(Outputs *outputs, const char *path, const char *key, const char *comment,
                      Error *error) {
  Buffer line = {0};
  buffer_printf(&line, "%s %.*s\n", key, (int)strcspn(comment, "\r\n"), comment);
  const bool written = outputs_add_bytes(outputs, path, line.data, line.size, error);
  buffer_free(&line);
  return written;
}

bool key_pair_create(Outputs *outputs, const char *name, char public_text[KEY_TEXT_SIZE + 1],
                     Error *error) {
  char secret[KEY_TEXT_SIZE + 1];
  if (zmq_curve_keypair(public_text, secret) != 0)
    return FAIL(error, "cannot make keys: %s", zmq_strerror(errno));
  Path secret_path, public_path;
  snprintf(secret_path.text, sizeof secret_path.text, "%s.key", name);
  snprintf(public_path.text, sizeof public_path.text, "%s.pub", name);
  outputs->secret = true;
  if (!write_key(outputs, secret_path.text, secret, "secret", error)) return false;
  outputs->secret = false;
  return write_key(outputs, public_path.text, public_text, basename(name), error) &&
         outputs_finish(outputs, error);
}
