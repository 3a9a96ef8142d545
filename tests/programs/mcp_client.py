"""Runs the self-check loop through the official SDK's client."""

import asyncio
import json
import os
import re

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def main():
    server = StdioServerParameters(command="equivfuzz", args=["mcp"], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        names = {tool.name for tool in (await session.list_tools()).tools}
        assert names == {"learn", "record", "check", "compare", "audit", "try", "show"}, names

        async def call(tool, fails=False, **arguments):
            result = (await session.call_tool(tool, arguments)).model_dump(by_alias=True)
            assert bool(result["isError"]) == fails, result
            return result["content"][0]["text"]

        assert "Recorded" in await call("record", original="tac", time="4s")
        failing = await call("check", rebuilt="cat")
        assert "To reproduce" in await call("show", id=re.search(r"(?m)^[0-9a-f]{6}\b", failing)[0])
        assert "No difference" in await call("check", rebuilt="tac")
        assert "+ a" in await call("try", original="tac", rebuilt="cat", args=["f"], files={"f": "a\nb\n"})
        assert "Different" in await call("compare", original="tac", rebuilt="cat", time="3s")
        assert "--separator" in await call("learn", original="tac", time="2s")
        steering = {"template": ["@@"], "tolerate": ["json"], "skip": ["--regex"], "json": True}
        report = json.loads(await call("compare", original="tac", rebuilt="tac", time="2s", **steering))
        assert report["scope"]["template"] == "@@" and report["tolerated"][0]["rule"] == "json", report
        assert "not a Python script" in await call("audit", fails=True, rebuilt="cat", original="tac")
        assert "not found" in await call("check", fails=True, rebuilt="absent")
    print("the loop works")


asyncio.run(main())
