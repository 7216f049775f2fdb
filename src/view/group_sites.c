#include "view/grouper.h"
#include "view/ranking.h"

/* The label of a site's row, or with `key` just the parts that tell it from other rows. */
static void label_site(const Grouper *grouper, const Site *site, bool key, Label *label) {
    const Aliases *aliases = grouper->aliases;
    const Function *function = profiler_function(grouper->profiler, site->function);
    const Task *task = tally_key(&grouper->profiler->tasks, site->task);
    Grouping by = grouper->query->by;
    unsigned parts = groupings[by].key | (key ? 0U : groupings[by].extras);
    /* Code with no line would otherwise all fall into one row; and regions are never merged. */
    if ((by == BY_LINE && !site->line) || grouper->profiler->kind == PROFILER_REGIONS)
        parts |= PART_FUNCTION;
    /* A plain row shows its object only in place of a file; annotate text has no more than that. */
    if (by == BY_PLAIN && (site->file || function->file))
        parts &= ~(unsigned)PART_OBJECT;
    label->function = parts & PART_FUNCTION ? alias_function(aliases, function->name) : NULL;
    label->file = parts & PART_FILE ? alias_path(aliases, site->file) : NULL;
    label->object = parts & PART_OBJECT ? alias_path(aliases, function->object) : NULL;
    label->program = parts & PART_PROCESS ? alias_path(aliases, task->program) : NULL;
    label->address = parts & PART_ADDRESS ? site->address : 0;
    label->line = parts & PART_LINE ? site->line : 0;
    /* Process numbers differ from run to run, so a diff matches processes by their program. */
    label->process = parts & PART_PROCESS && !aliases->functions ? task->process : 0;
    label->thread = parts & PART_THREAD ? task->thread : 0;
    label->role = ROLE_MAIN;
}

/* Stands for a name on which a row's costs disagree, until the row is finished. */
static const char several[] = "";

static void agree(const char **name, const char *other) {
    if (other && *name != other)
        *name = *name ? several : other;
}

static const char *agreed(const char *name) {
    return name == several ? NULL : name;
}

/* Sites are only as fine as the query, so most rows have just one, and borrow its costs. Until it is known
 * which of them are shown, a row is no more than this. */
typedef struct {
    uint32_t site; /* its first */
    uint32_t sum;  /* its place in the sums and their labels, or TALLY_ABSENT if it has no other site */
} Group;

typedef struct {
    Grouper *grouper;
    const Tally *sites;
    Tally *sums;
    GArray *labels; /* a Label for each sum */
    Group *all;
    uint32_t count;
} Groups;

static void join_group(Groups *groups, Group *group, uint32_t site) {
    Tally *sums = groups->sums;
    if (group->sum == TALLY_ABSENT) {
        group->sum = tally_add(sums, &(uint64_t){group->site});
        counts_add(tally_counts(sums, group->sum), tally_counts(groups->sites, group->site), sums->width);
        Label first;
        label_site(groups->grouper, tally_key(groups->sites, group->site), false, &first);
        g_array_append_val(groups->labels, first);
    }
    counts_add(tally_counts(sums, group->sum), tally_counts(groups->sites, site), sums->width);
    Label other;
    label_site(groups->grouper, tally_key(groups->sites, site), false, &other);
    agree(&g_array_index(groups->labels, Label, group->sum).function, other.function);
    agree(&g_array_index(groups->labels, Label, group->sum).object, other.object);
}

/* Whether two sites' labels can differ only in their line and address. */
static bool are_neighbours(const Site *one, const Site *other) {
    return one->function == other->function && one->file == other->file && one->task == other->task &&
           !one->line == !other->line;
}

/* A row's key in a third of the room of a Label. */
typedef struct {
    uint32_t others; /* the number of the label less these two parts */
    uint32_t line;
    uint64_t address;
} ShortKey;

static void find_groups(Groups *groups) {
    const Query *query = groups->grouper->query;
    unsigned parts = groupings[query->by].key;
    g_auto(Tally) others;
    g_auto(Tally) keys;
    tally_init(&others, sizeof(Label), 0);
    tally_init(&keys, sizeof(ShortKey), 0);
    keys.address_at = offsetof(ShortKey, address);
    tally_reserve(&keys, query->opcode ? 0 : groups->sites->count);
    ShortKey key = {0};
    const Site *last = NULL;
    for (uint32_t i = 0; i < groups->sites->count; i++) {
        if (!grouper_keeps_site(groups->grouper, i))
            continue;
        const Site *site = tally_key(groups->sites, i);
        if (!last || !are_neighbours(last, site)) {
            Label label;
            label_site(groups->grouper, site, true, &label);
            label.address = label.line = 0;
            key.others = tally_add(&others, &label);
        }
        last = site;
        key.line = parts & PART_LINE ? site->line : 0;
        key.address = parts & PART_ADDRESS ? site->address : 0;
        uint32_t group = tally_add(&keys, &key);
        if (group == groups->count)
            groups->all[groups->count++] = (Group){i, TALLY_ABSENT};
        else
            join_group(groups, &groups->all[group], i);
    }
}

static const int64_t *costs_of(const Groups *groups, const Group *group) {
    return group->sum == TALLY_ABSENT ? tally_counts(groups->sites, group->site)
                                      : tally_counts(groups->sums, group->sum);
}

static void label_group(const Groups *groups, const Group *group, Label *label) {
    if (group->sum == TALLY_ABSENT) {
        label_site(groups->grouper, tally_key(groups->sites, group->site), false, label);
        return;
    }
    *label = g_array_index(groups->labels, Label, group->sum);
    label->function = agreed(label->function);
    label->object = agreed(label->object);
}

static void make_row(const void *context, uint32_t number, Row *row) {
    const Groups *groups = context;
    const Group *group = &groups->all[number];
    const Profiler *profiler = groups->grouper->profiler;
    *row = (Row){.sides[SIDE_NOW].self = costs_of(groups, group), .site = group->site};
    label_group(groups, group, &row->label);
    if (profiler->kind == PROFILER_REGIONS)
        row->histogram = g_ptr_array_index(profiler->regions.histograms, group->site);
}

void group_sites(Grouper *grouper, const Metric *sort) {
    Rows *rows = grouper->rows;
    g_autoptr(GArray) labels = g_array_new(false, false, sizeof(Label));
    g_autofree Group *all = g_new0(Group, grouper->profiler->sites.count);
    Groups groups = {grouper, &grouper->profiler->sites, &rows->sums, labels, all, 0};
    find_groups(&groups);
    if (!sort) {
        g_array_set_size(rows->rows, groups.count);
        for (uint32_t i = 0; i < groups.count; i++)
            make_row(&groups, i, row_at(rows->rows, i));
        return;
    }
    g_auto(Ranking) ranking;
    ranking_init(&ranking, grouper->query->rows);
    for (uint32_t i = 0; i < groups.count; i++) {
        Label label;
        label_group(&groups, &all[i], &label);
        ranking_add(&ranking, i, metric_value(sort, costs_of(&groups, &all[i])), label.function);
    }
    ranking_fill(&ranking, make_row, &groups, rows->rows);
    rows->ranked = true;
    rows->left_out = groups.count - rows->rows->len;
}
