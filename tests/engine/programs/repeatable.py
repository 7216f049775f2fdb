"""Random numbers, clocks, a thread pool, an event loop and a child, for --deterministic."""
import asyncio
import os
import random
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor, as_completed


def job(size):
    return sorted(random.random() for _ in range(size))[0]


async def nap(seconds):
    await asyncio.sleep(seconds)
    return time.monotonic()


async def naps():
    return await asyncio.gather(nap(0.002), nap(0.001))


with ThreadPoolExecutor() as pool:
    print([done.result() for done in as_completed(pool.submit(job, 3000) for _ in range(8))])
print(asyncio.run(naps()), time.time(), time.process_time(), uuid.uuid4(), os.getpid(), os.cpu_count())
print(subprocess.run(["wc", "-c"], input=bytes(200000), capture_output=True, timeout=60, check=True).stdout)
