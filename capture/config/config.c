#include "capture/config/config.h"

#include <errno.h>
#include <fcntl.h>

#include "capture/config/translation.h"
#include "common/base/files.h"
#include "common/base/units.h"

// Each kind of source reads only its own settings.
static void skip_foreign_settings(struct diagnostics *diagnostics, const char *name,
				  const Perfetto__DataSourceConfig *config)
{
	if (config->perf_event_config && strcmp(name, "linux.perf") != 0)
		diagnostics_skip(diagnostics, "perf_event_config outside linux.perf");
	if (config->ftrace_config && strcmp(name, "linux.ftrace") != 0)
		diagnostics_skip(diagnostics, "ftrace_config outside linux.ftrace");
	if (config->process_stats_config && strcmp(name, "linux.process_stats") != 0)
		diagnostics_skip(diagnostics, "process_stats_config outside linux.process_stats");
}

static bool translate_source(struct translation *translation, const Perfetto__DataSource *source,
			     struct error *err)
{
	const Perfetto__DataSourceConfig *config = source->config;
	if (!config || !config->name) {
		SCOPED_FREE char *origin = translation_origin(translation, source);
		return fail_misuse(err, "%s: this source has no name; add config { name: \"linux.perf\" }",
				   origin);
	}
	skip_foreign_settings(translation->diagnostics, config->name, config);
	if (!strcmp(config->name, "linux.perf"))
		return translate_perf_source(translation, config, err);
	if (!strcmp(config->name, "linux.ftrace"))
		translate_ftrace_source(translation, config);
	else if (!strcmp(config->name, "linux.process_stats"))
		translation->plan->describe_all_processes = true;
	else
		diagnostics_skip(translation->diagnostics, "source %s", config->name);
	return true;
}

static bool translate(struct translation *translation, const Perfetto__TraceConfig *config, struct error *err)
{
	if (config->n_data_sources > CONFIG_MAX_SOURCES)
		return fail_misuse(err, "%s: more than %d data sources", translation->file_name,
				   CONFIG_MAX_SOURCES);
	struct plan *plan = translation->plan;
	size_t earlier_sources = plan->sources.count;
	struct error first_problem = { .kind = ERROR_NONE }, problem;
	for (size_t i = 0; i < config->n_data_sources; i++) {
		if (translate_source(translation, config->data_sources[i], &problem))
			continue;
		diagnostics_warn(translation->diagnostics, "%s", problem.message);
		if (first_problem.kind == ERROR_NONE)
			first_problem = problem;
	}
	if (config->duration_ms)
		plan->duration_ns = config->duration_ms * NS_PER_MS;
	if (plan->sources.count > earlier_sources)
		return true;
	if (first_problem.kind == ERROR_NONE)
		return fail_misuse(err, "%s: nothing to record; add a data source named \"linux.perf\"",
				   translation->file_name);
	*err = first_problem;
	return false;
}

bool config_parse(const char *file_name, const char *text, size_t size, struct plan *plan,
		  struct diagnostics *diagnostics, struct error *err)
{
	static const struct text_schema schema = { &perfetto__trace_config__descriptor,
						   &perfetto__perf_event_config__descriptor };
	SCOPED(text_document_deinit) struct text_document document = { 0 };
	struct translation translation = { file_name, &document, plan, diagnostics };
	return text_document_parse(&document, &schema, file_name, text, size, diagnostics, err) &&
	       translate(&translation, (const Perfetto__TraceConfig *)document.root, err);
}

bool config_load(const char *path, struct plan *plan, struct error *err)
{
	bool is_standard_input = !strcmp(path, "-");
	const char *name = is_standard_input ? "<stdin>" : path;
	// Any kind of file will do: `--config <(generate)` is a pipe.
	SCOPED_FD int fd = is_standard_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	SCOPED_BUFFER struct buffer text = { 0 };
	if (fd < 0 || !read_all(fd, CONFIG_MAX_BYTES, &text)) {
		if (errno == EFBIG)
			return fail_misuse(err, "%s: too large for a config, which may have up to %s", name,
					   format_size(CONFIG_MAX_BYTES).text);
		return fail_misuse(err, "cannot read the config %s: %s", name, strerror(errno));
	}
	SCOPED(diagnostics_deinit) struct diagnostics diagnostics = { 0 };
	if (!config_parse(name, buffer_text(&text), text.size, plan, &diagnostics, err))
		return false;
	diagnostics_log(&diagnostics, name);
	return true;
}
