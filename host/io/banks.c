#include "host/io/banks.h"

#include "base/push.h"

typedef struct {
  const char *name;
  uint8_t role;
} TypeEntry;

static const TypeEntry TYPES[] = {
    [8] = {"Velo", RAW_VELO_PIXELS}, /* the number of Run 2, which Allen takes too */
    [BANK_RICH] = {"Rich", ROLE_CARRIED},
    [BANK_MUON] = {"Muon", RAW_MUON},
    [BANK_DAQ] = {"DAQ", ROLE_CARRIED},
    [BANK_ODIN] = {"ODIN", ROLE_ODIN},
    [BANK_DECISIONS] = {"HltDecReports", ROLE_CARRIED},
    [BANK_ECAL_PACKED] = {"EcalPacked", RAW_ECAL},
    [BANK_HCAL_PACKED] = {"HcalPacked", ROLE_CARRIED},
    [BANK_VELO_ERROR] = {"VeloError", ROLE_ERROR},
    [BANK_TRUE_CHAIN] = {"TrueChain", ROLE_CARRIED},         /* Rossi's own, on a retired number */
    [BANK_TRUE_PARTICLES] = {"TrueParticles", ROLE_CARRIED}, /* the number of OTRaw, reused */
    [BANK_TRUE_VERTICES] = {"TrueVertices", ROLE_CARRIED},   /* the number of OTError, reused */
    [BANK_ECAL_PACKED_ERROR] = {"EcalPackedError", ROLE_ERROR},
    [BANK_HCAL_PACKED_ERROR] = {"HcalPackedError", ROLE_ERROR},
    [44] = {"GaudiSerialize", ROLE_CARRIED},
    [45] = {"GaudiHeader", ROLE_CARRIED},
    [BANK_TAE_HEADER] = {"TAEHeader", ROLE_CARRIED},
    [49] = {"MuonFull", ROLE_CARRIED},
    [MUON_ERROR_TYPE] = {"MuonError", RAW_MUON},
    [51] = {"TestDet", ROLE_CARRIED},
    [BANK_ROUTING_BITS] = {"HltRoutingBits", ROLE_CARRIED},
    [BANK_SELECTIONS] = {"HltSelReports", ROLE_CARRIED},
    [55] = {"HltVertexReports", ROLE_CARRIED},
    [BANK_LUMINOSITY] = {"HltLumiSummary", ROLE_CARRIED},
    [59] = {"DstBank", ROLE_CARRIED},
    [60] = {"DstData", ROLE_CARRIED},
    [61] = {"DstAddress", ROLE_CARRIED},
    [62] = {"FileID", ROLE_CARRIED},
    [BANK_VELO_PIXELS] = {"VP", RAW_VELO_PIXELS},
    [BANK_SCIFI] = {"FTCluster", RAW_SCIFI},
    [BANK_UT] = {"UT", RAW_UT},
    [67] = {"UTFull", ROLE_CARRIED},
    [UT_ERROR_TYPE] = {"UTError", RAW_UT},
    [69] = {"UTPedestal", ROLE_CARRIED},
    [71] = {"HltTrackReports", ROLE_CARRIED},
    [BANK_VELO_CLUSTERS] = {"VPRetinaCluster", RAW_VELO_CLUSTERS},
    [74] = {"FTGeneric", ROLE_CARRIED},
    [75] = {"FTCalibration", ROLE_CARRIED},
    [76] = {"FTNZS", ROLE_CARRIED},
    [BANK_CALO] = {"Calo", RAW_ECAL},
    [BANK_CALO_ERROR] = {"CaloError", ROLE_ERROR},
    [79] = {"MuonSpecial", ROLE_CARRIED},
    [80] = {"RichCommissioning", ROLE_CARRIED},
    [BANK_RICH_ERROR] = {"RichError", ROLE_ERROR},
    [82] = {"FTSpecial", ROLE_CARRIED},
    [83] = {"CaloSpecial", ROLE_CARRIED},
    [BANK_PLUME] = {"Plume", RAW_PLUME},
    [85] = {"PlumeSpecial", ROLE_CARRIED},
    [BANK_PLUME_ERROR] = {"PlumeError", ROLE_ERROR},
    [87] = {"VeloThresholdScan", ROLE_CARRIED},
    [BANK_SCIFI_ERROR] = {"FTError", ROLE_ERROR},
    [89] = {"DaqErrorFragmentThrottled", ROLE_ERROR},
    [90] = {"DaqErrorBXIDCorrupted", ROLE_ERROR},
    [91] = {"DaqErrorSyncBXIDCorrupted", ROLE_ERROR},
    [92] = {"DaqErrorFragmentMissing", ROLE_ERROR},
    [93] = {"DaqErrorFragmentTruncated", ROLE_ERROR},
    [94] = {"DaqErrorIdleBXIDCorrupted", ROLE_ERROR},
    [95] = {"DaqErrorFragmentMalformed", ROLE_ERROR},
    [96] = {"DaqErrorEVIDJumped", ROLE_ERROR},
    [97] = {"VeloSPPandCluster", ROLE_CARRIED},
    [98] = {"UTNZS", ROLE_CARRIED},
    [99] = {"UTSpecial", ROLE_CARRIED},
    [100] = {"DaqErrorAlignFifoFull", ROLE_ERROR},
    [101] = {"DaqErrorFEfragSizeWrong", ROLE_ERROR},
};

unsigned bank_role(uint8_t type, uint16_t source) {
  if (type >= COUNT_OF(TYPES)) return ROLE_UNKNOWN;
  /* The HCAL sends the same type as the ECAL. */
  const unsigned subsystem = source >> SUBSYSTEM_SHIFT;
  if (type == BANK_CALO && subsystem != 0 && subsystem != SUBSYSTEM_ECAL) return ROLE_CARRIED;
  return TYPES[type].name ? TYPES[type].role : ROLE_CARRIED;
}

bool bank_is_error(uint8_t type) {
  return type == MUON_ERROR_TYPE || type == UT_ERROR_TYPE || bank_role(type, 0) == ROLE_ERROR;
}

const char *bank_type_name(uint8_t type) {
  if (type >= COUNT_OF(TYPES)) return "unknown";
  return TYPES[type].name ? TYPES[type].name : "retired";
}

static const char *bank_fault(const uint8_t *bank, size_t room) {
  if (room < BANK_HEADER_SIZE) return "is cut inside its header";
  if (load_u16(bank) != BANK_MAGIC) return "lacks the magic number";
  const size_t length = load_u16(bank + 2);
  if (length < BANK_HEADER_SIZE) return "is shorter than its header";
  if (pad_to_word(length) > room) return "runs past the end of the event";
  return NULL;
}

bool bank_next(const uint8_t *body, size_t size, size_t *offset, Bank *bank) {
  const uint8_t *header = body + *offset;
  if (bank_fault(header, size - *offset)) return false;
  *bank = (Bank){.payload = header + BANK_HEADER_SIZE,
                 .size = load_u16(header + 2) - BANK_HEADER_SIZE,
                 .type = header[4],
                 .version = header[5],
                 .source = load_u16(header + 6)};
  *offset += BANK_HEADER_SIZE + pad_to_word(bank->size);
  return true;
}

bool banks_check(const uint8_t *body, size_t size, Error *error) {
  size_t offset = 0, count = 0;
  for (Bank bank; bank_next(body, size, &offset, &bank);) count++;
  if (offset == size)
    return count <= MAX_EVENT_BANKS ||
           FAIL(error, "an event of %zu banks is above the limit of %d", count, MAX_EVENT_BANKS);
  return FAIL(error, "bank %zu, at byte %zu of the event, %s", count, offset,
              bank_fault(body + offset, size - offset));
}

void bank_append_header(Buffer *out, const Bank *bank) {
  const uint16_t header[] = {BANK_MAGIC, BANK_HEADER_SIZE + bank->size,
                             bank->type | bank->version << 8, bank->source};
  memcpy(buffer_push(out, sizeof header), header, sizeof header);
}

void bank_append(Buffer *out, const Bank *bank) {
  bank_append_header(out, bank);
  if (bank->size == 0) return;
  const size_t padded = pad_to_word(bank->size);
  uint8_t *payload = buffer_push(out, padded);
  memset(payload + padded - sizeof(uint32_t), 0, sizeof(uint32_t));
  memcpy(payload, bank->payload, bank->size);
}

void bank_append_pieces(Buffer *out, const Buffer *payload, size_t piece_size, Bank first) {
  Bank piece = first;
  for (size_t at = 0; at < payload->size; at += piece_size, piece.source++) {
    piece.payload = payload->data + at;
    piece.size = payload->size - at < piece_size ? payload->size - at : piece_size;
    bank_append(out, &piece);
  }
}
