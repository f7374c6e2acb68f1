"""An agent in each framework, as a user would write it. tests/chat/test_providers.py type-checks this file.

Each imports its framework when it runs, so that collecting the tests stays quick.
"""

from typing import TYPE_CHECKING

from slack_context import Audience, Chat

if TYPE_CHECKING:
    from slack_context.frameworks.turn_tool import Caller


async def openai_agents(api: str, chat: Chat, caller: "Caller", audience: Audience | None) -> str:
    from agents import Agent, OpenAIChatCompletionsModel, OpenAIResponsesModel, RunConfig, Runner
    from openai import AsyncOpenAI

    from slack_context.frameworks.openai_agents import slack_history, slack_tool

    async with AsyncOpenAI() as client:
        model = (OpenAIResponsesModel if api == "responses" else OpenAIChatCompletionsModel)("m", client)
        tool = slack_tool(caller, audience, chat=chat, text_only=api == "completions")
        agent = Agent(name="helper", model=model, tools=[tool])
        result = await Runner.run(agent, slack_history(chat), run_config=RunConfig(tracing_disabled=True))
    return str(result.final_output)


async def claude_agent_sdk(api: str, chat: Chat, caller: "Caller", audience: Audience | None) -> str:
    from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, query

    from slack_context.frameworks.claude_agent_sdk import slack_history, with_slack_tool

    options = with_slack_tool(ClaudeAgentOptions(setting_sources=[]), caller, audience, chat=chat)
    messages = [message async for message in query(prompt=slack_history(chat), options=options)]
    return "".join(message.result or "" for message in messages if isinstance(message, ResultMessage))


async def pydantic_ai(api: str, chat: Chat, caller: "Caller", audience: Audience | None) -> str:
    from pydantic_ai import Agent

    from slack_context.frameworks.pydantic_ai import slack_history, slack_toolset

    models = {"messages": "anthropic:m", "responses": "openai-responses:m", "completions": "openai-chat:m"}
    async with Agent(models[api], deps_type=int) as agent:
        tools = slack_toolset(caller, audience, chat=chat)
        return (await agent.run(message_history=slack_history(chat), toolsets=[tools], deps=1)).output


async def langgraph(api: str, chat: Chat, caller: "Caller", audience: Audience | None) -> str:
    from langchain.agents import create_agent
    from langchain.chat_models import init_chat_model

    from slack_context.frameworks.langgraph import slack_history, slack_tool

    model = init_chat_model("anthropic:m")
    if api != "messages":
        model = init_chat_model("openai:m", use_responses_api=api == "responses")
    agent = create_agent(model, [slack_tool(caller, audience, chat=chat, text_only=api == "completions")])
    state = await agent.ainvoke({"messages": [*slack_history(chat)]})
    return str(state["messages"][-1].text)
