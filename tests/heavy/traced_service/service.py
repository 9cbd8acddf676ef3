"""A service that answers with text alone. It knows nothing of Turngate."""

from fastapi import BackgroundTasks, FastAPI
from fastapi.responses import PlainTextResponse
from opentelemetry.instrumentation.fastapi import FastAPIInstrumentor
from shop import answer

app = FastAPI()
FastAPIInstrumentor.instrument_app(app)


@app.post("/chat", response_class=PlainTextResponse)
async def chat(body: dict, tasks: BackgroundTasks):
    if body["message"].startswith("later "):
        tasks.add_task(answer, body["message"].removeprefix("later "))
        return "I will."
    return await answer(body["message"])
