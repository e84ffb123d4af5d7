from harness.core.digest import digest_bytes as digest_bytes
from harness.core.digest import digest_file as digest_file
from harness.core.digest import digest_of as digest_of
from harness.core.digest import digest_text as digest_text
from harness.core.digest import fingerprint as fingerprint
