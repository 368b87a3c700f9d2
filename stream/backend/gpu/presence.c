#include "stream/backend/gpu/presence.h"

#include "base/buffer.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

enum { CLASS_DISPLAY = 0x03, CLASS_ACCELERATOR = 0x12, CLASS_SHIFT = 16 };

static const struct {
  long pci_id;
  const char *visibility[4]; /* variables that list the cards to use */
} vendors[] = {
    [VENDOR_CUDA] = {0x10DE, {"CUDA_VISIBLE_DEVICES"}},
    [VENDOR_HIP] = {0x1002,
                    {"HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}},
};

/* A list ends at its first entry that is neither a number nor a name such as GPU-... or MIG-... */
static bool cards_are_hidden(Vendor vendor) {
  for (const char *const *variable = vendors[vendor].visibility; *variable; variable++) {
    const char *list = getenv(*variable);
    if (list && strspn(list, "0123456789GM") == 0) return true;
  }
  return false;
}

static long read_number(const char *devices, const char *device, const char *name) {
  Buffer path = {0}, text = {0};
  buffer_printf(&path, "%s/%s/%s", devices, device, name);
  Error ignored;
  const bool read = buffer_read_file(&text, (const char *)path.data, 1 << 16, &ignored);
  const long number = read ? strtol((const char *)text.data, NULL, 16) : 0;
  buffer_free(&path);
  buffer_free(&text);
  return number;
}

bool card_is_fitted(const char *devices, Vendor vendor) {
  DIR *folder = cards_are_hidden(vendor) ? NULL : opendir(devices);
  bool found = false;
  for (const struct dirent *entry; folder && !found && (entry = readdir(folder));) {
    if (read_number(devices, entry->d_name, "vendor") != vendors[vendor].pci_id) continue;
    const long kind = read_number(devices, entry->d_name, "class") >> CLASS_SHIFT;
    found = kind == CLASS_DISPLAY || kind == CLASS_ACCELERATOR;
  }
  if (folder) closedir(folder);
  return found;
}
