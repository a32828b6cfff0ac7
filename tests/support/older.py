"""Compares our verdicts under an older release with those of its own `mlir-opt`."""

from dataclasses import dataclass, field

from nvvm_lsp.config.settings import Settings
from nvvm_lsp.documents.document import Document
from nvvm_lsp.ide.fixes import fixed_text
from support.instances import carried, from_catalog, gpu_ops, near_valid, valid_instance
from support.judges import mlir_errors, run
from support.samples import all_samples, samples_of

_BATCH = 250  # a crash costs a bisection of its batch


def under(release, text):
    return Document(text, Settings(release=release))


def upgraded(text, release="22"):
    return fixed_text(under(release, text))


def _judged(instances, release):
    by_text = {instance.text().partition("\n")[2]: instance for instance in instances}
    texts = list(by_text)
    errors = [error for at in range(0, len(texts), _BATCH) for error in mlir_errors(texts[at : at + _BATCH], release)]
    return dict(zip(texts, errors, strict=True)), by_text


def drawn_verdicts(random, release):
    """`mlir-opt`'s error, or None, by text: for random instances, then for neighbours of each op's valid ones."""
    drawn = [
        from_catalog(random, name, release) for name in gpu_ops(release) for _ in range(2 if ".sreg." in name else 8)
    ]
    modules = (all_samples() if release > "22" else samples_of("22")).values()
    samples = [sample for module in modules for sample in random.sample(module, min(len(module), 25))]
    drawn += filter(None, (carried(valid_instance(sample), release) for sample in samples))
    verdicts, instances = _judged(drawn, release)
    valid = {}
    for text, instance in instances.items():
        if not verdicts[text] and ".sreg." not in instance.name:
            valid.setdefault(instance.name, []).append(instance)
    near = [near_valid(random, random.choice(group)) for group in valid.values() for _ in range(8 + len(group))]
    return verdicts | _judged(near, release)[0]


def in_custom_form(texts, release):
    """As that release prints them. It prints a few ops in a way that it cannot read back; those are left out."""
    printed = run(f"mlir-opt-{release}", "--split-input-file", text="\n// -----\n".join(texts)).stdout
    custom = list(dict.fromkeys(printed.split("// -----\n")))
    return [text for text, error in zip(custom, mlir_errors(custom, release), strict=True) if not error]


@dataclass
class Agreement:
    accepted: int = 0
    rejected: int = 0
    false_alarms: list = field(default_factory=list)
    misses: list = field(default_factory=list)
    rejected_later: set = field(default_factory=set)

    def __str__(self):
        return (
            f"{self.accepted} accepted, with {len(self.false_alarms)} false alarms; "
            f"{self.rejected} rejected, with {len(self.misses)} missed"
        )


def compare(verdicts, release):
    agreement = Agreement()
    for text, theirs in verdicts.items():
        found = under(release, text).diagnostics()
        ours = [f for f in found if f.severity == "error" and not f.code.startswith("ptx/")]
        agreement.rejected += bool(theirs)
        agreement.accepted += not theirs
        if (ours and not theirs) or any(f.code == "internal" for f in ours):
            agreement.false_alarms.append((text, ours[0]))
        elif theirs and not ours:
            agreement.misses.append((text, theirs))
        if any(f.code == "ptx/rejected-by-later-mlir" for f in found):
            agreement.rejected_later.add(text)
    return agreement
