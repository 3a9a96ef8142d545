"""Runs the self-check loop through the official SDK's client."""

import asyncio
import json
import os
import re
from pathlib import Path

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def main():
    server = StdioServerParameters(command="equivfuzz", args=["mcp"], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        names = {tool.name for tool in (await session.list_tools()).tools}
        assert names == {"learn", "record", "check", "compare", "audit", "try", "show"}, names

        data = {}

        async def call(tool, fails=False, **arguments):
            result = (await session.call_tool(tool, arguments)).model_dump(by_alias=True)
            assert bool(result["isError"]) == fails, result
            data[tool] = result["structuredContent"]
            return result["content"][0]["text"]

        assert "Recorded" in await call("record", original="tac", time="6s")
        failing = await call("check", rebuilt="cat")
        assert "To reproduce" in await call("show", id=re.search(r"(?m)^[0-9a-f]{6}\b", failing)[0])
        assert data["check"]["verdict"] == "different" and data["check"]["findings"][0]["id"] in failing, data
        assert "No difference" in await call("check", rebuilt="tac")
        assert "+ a" in await call("try", original="tac", rebuilt="cat", args=["f"], files={"f": "a\nb\n"})
        assert "Different" in await call("compare", original="tac", rebuilt="cat", time="6s")
        assert "--separator" in await call("learn", original="tac", time="6s")
        steering = {"template": ["@@"], "tolerate": ["json"], "skip": ["--regex"], "json": True}
        report = json.loads(await call("compare", original="tac", rebuilt="tac", time="6s", **steering))
        assert report["scope"]["template"] == "@@" and report["tolerated"][0]["rule"] == "json", report
        assert "build it with -g" in await call("audit", fails=True, rebuilt="cat", original="tac")
        assert "not found" in await call("check", fails=True, rebuilt="absent")
        for tool, arguments in ("record", {}), ("try", {"rebuilt": "cat"}):
            assert "tiem" in await call(tool, fails=True, original="tac", tiem="1s", **arguments)

        told = asyncio.Queue()

        async def on_progress(progress, total, message):
            await told.put(message)

        arguments = {"original": "tac", "rebuilt": "cat", "time": "1h"}
        long = asyncio.create_task(session.call_tool("compare", arguments, progress_callback=on_progress))
        async with asyncio.timeout(60):
            while "differences" not in await told.get():
                pass
            long.cancel()
            # The cancelled command ends with a report.
            while "interrupted" not in Path(".equivfuzz/report.json").read_text():
                await asyncio.sleep(0.1)
    print("the loop works")


asyncio.run(main())
