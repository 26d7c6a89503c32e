"""Runs among the third-party clients: calls a server with each, and prints what came back."""

import asyncio
import json
import sys

import numpy as np
import tritonclient.http as triton
import tritonclient.http.aio as triton_aio
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig
from tritonclient.utils import InferenceServerException

ADDRESS = sys.argv[1]
ROWS = np.array(json.loads(sys.argv[2]), dtype=np.float32)


def triton_input(rows=ROWS, **how):
    return [triton.InferInput("values", list(rows.shape), "FP32").set_data_from_numpy(rows, **how)]


def read_triton(result):
    return [
        result.as_numpy(name).tolist() for name in ("predicted_class", "accepted", "confidence")
    ]


def with_triton():
    client = triton.InferenceServerClient(ADDRESS)
    outputs = [
        triton.InferRequestedOutput(n) for n in ("predicted_class", "accepted", "confidence")
    ]
    calls = {
        "triton": client.infer("cells", triton_input()),
        "triton json": client.infer("cells", triton_input(binary_data=False), model_version="1"),
        "triton outputs": client.infer("cells", triton_input(), outputs=outputs),
        **{
            f"triton {packing}": client.infer(
                "cells", triton_input(), request_compression_algorithm=packing
            )
            for packing in ("gzip", "deflate")
        },
    }
    facts = {
        "triton health": [client.is_server_live(), client.is_server_ready()],
        "triton models": [client.is_model_ready("cells"), client.is_model_ready("tumours")],
        "triton server": client.get_server_metadata()["name"],
        "triton features": client.get_model_metadata("cells")["features"],
    }
    try:
        client.infer("cells", triton_input(np.ascontiguousarray(ROWS[:, :3])))
    except InferenceServerException as error:
        facts["triton error"] = error.message()
    return {name: read_triton(result) for name, result in calls.items()}, facts


async def with_triton_asyncio():
    async with triton_aio.InferenceServerClient(ADDRESS) as client:
        return {
            "triton asyncio": read_triton(await client.infer("cells", triton_input())),
            "triton asyncio json": read_triton(
                await client.infer("cells", triton_input(binary_data=False))
            ),
        }


async def with_kserve():
    client, url = InferenceRESTClient(RESTConfig(protocol="v2")), f"http://{ADDRESS}"
    tensor = InferInput("values", list(ROWS.shape), "FP32")
    tensor.set_data_from_numpy(ROWS)
    request = InferRequest("cells", [tensor], request_id="run-7")
    answer = await client.infer(url, request, model_name="cells")
    outputs = {output.name: output.as_numpy().tolist() for output in answer.outputs}
    facts = {
        "kserve health": [await client.is_server_live(url), await client.is_server_ready(url)],
        "kserve models": [await client.is_model_ready(url, name) for name in ("cells", "tumours")],
        "kserve id": answer.id,
    }
    try:
        await client.infer(url, request, model_name="tumours")
    except Exception as error:
        facts["kserve error"] = str(error)
    return {"kserve": [outputs[n] for n in ("predicted_class", "accepted", "confidence")]}, facts


calls, facts = with_triton()
kserve_calls, kserve_facts = asyncio.run(with_kserve())
calls |= asyncio.run(with_triton_asyncio()) | kserve_calls
print(json.dumps({"calls": calls, "facts": facts | kserve_facts}))
