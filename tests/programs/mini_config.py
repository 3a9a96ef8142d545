"""Lays our configuration over mini-swe-agent's own, with that package's code."""

import sys

from jinja2 import StrictUndefined, Template
from minisweagent.config import get_config_from_spec
from minisweagent.environments.docker import DockerEnvironmentConfig
from minisweagent.utils.serialize import recursive_merge

theirs = get_config_from_spec("programbench.yaml")
both = recursive_merge(theirs, get_config_from_spec(sys.argv[1]))
*limits, flag, volume = DockerEnvironmentConfig(image="any", **both["environment"]).run_args
assert limits == theirs["environment"]["run_args"] and flag == "--volume"
assert both["agent"]["system_template"] == theirs["agent"]["system_template"]
assert "equivfuzz generate skill" in Template(both["agent"]["instance_template"], undefined=StrictUndefined).render()
print(volume)
