"""`nvvm-lsp explain`."""

from __future__ import annotations

from argparse import Namespace

from nvvm_lsp.catalog.catalog import DEFAULT_RELEASE, catalogs_from
from nvvm_lsp.cli.status import SUCCESS, UsageError
from nvvm_lsp.config.manual import all_rules, rule_manual
from nvvm_lsp.documents.toolchain import toolchain
from nvvm_lsp.ide.manuals import op_manual
from nvvm_lsp.ir.wording import did_you_mean, nearest


def run(arguments: Namespace) -> int:
    topic, rules = arguments.topic, all_rules()
    catalogs = catalogs_from(DEFAULT_RELEASE)
    tools = toolchain(next((catalog for catalog in catalogs if catalog.op(topic)), catalogs[-1]).release)
    if topic in rules:
        print(rule_manual(rules[topic]), end="")
    elif manual := op_manual(tools, topic):
        print(manual)
    else:
        suggestion = nearest(topic, [*rules, *tools.catalog.op_names(topic.partition(".")[0])]).word
        raise UsageError(f"`{topic}` is neither a rule nor an op{did_you_mean(suggestion)}")
    return SUCCESS
