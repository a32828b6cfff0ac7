"""`nvvm-lsp explain`."""

from __future__ import annotations

from argparse import Namespace

from nvvm_lsp.cli.status import SUCCESS, UsageError
from nvvm_lsp.config.manual import all_rules, rule_manual
from nvvm_lsp.config.settings import Settings
from nvvm_lsp.documents.toolchain import toolchain
from nvvm_lsp.ide.manuals import op_manual
from nvvm_lsp.ir.wording import did_you_mean, nearest


def run(arguments: Namespace) -> int:
    topic, rules, tools = arguments.topic, all_rules(), toolchain(Settings().release)
    if topic in rules:
        print(rule_manual(rules[topic]), end="")
    elif manual := op_manual(tools, topic):
        print(manual)
    else:
        suggestion = nearest(topic, [*rules, *tools.catalog.op_names(topic.partition(".")[0])]).word
        raise UsageError(f"`{topic}` is neither a rule nor an op{did_you_mean(suggestion)}")
    return SUCCESS
