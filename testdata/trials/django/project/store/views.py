import json
from decimal import Decimal

from celery.result import AsyncResult
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_required, permission_required
from django.contrib.auth.forms import UserCreationForm
from django.core.cache import cache
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count, F
from django.forms import modelform_factory
from django.http import FileResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from . import tasks
from .models import Line, Order, Product, Review

SHIPPING = Decimal("4.90")
ReviewForm = modelform_factory(Review, fields=["stars", "text", "photo"])
OrderForm = modelform_factory(Order, fields=["address"])


def categories():
    counts = Product.objects.values("category").annotate(products=Count("id")).order_by("category")
    return cache.get_or_set("categories", lambda: list(counts), 300)


def search(request):
    return Product.objects.filter(listed=True, name__icontains=request.GET.get("q", "")).order_by("name")


def catalogue(request):
    page = Paginator(search(request), 4).get_page(request.GET.get("page"))
    return render(request, "store/catalogue.html", {"page": page, "categories": categories()})


def product(request, slug, form=None):
    item = get_object_or_404(Product, slug=slug, listed=True)
    reviews = item.reviews.select_related("author").order_by("-created")
    context = {"product": item, "reviews": reviews, "form": form or ReviewForm(), "categories": categories()}
    return render(request, "store/product.html", context, status=400 if form else 200)


@login_required
@require_POST
def add_review(request, slug):
    review = Review(product=get_object_or_404(Product, slug=slug), author=request.user)
    form = ReviewForm(request.POST, request.FILES, instance=review)
    if not form.is_valid():
        return product(request, slug, form)
    form.save()
    return redirect(f"/products/{slug}/")


def review_photo(request, pk):
    return FileResponse(get_object_or_404(Review, pk=pk).photo.open())


@login_required
@require_POST
def delete_review(request, pk):
    review = get_object_or_404(Review, pk=pk, author=request.user)
    review.photo.delete(save=False)
    review.delete()
    return redirect("/")


def signup(request):
    form = UserCreationForm(request.POST or None)
    if not form.is_valid():
        return render(request, "registration/login.html", {"form": form})
    login(request, form.save())
    return redirect("/")


def cart(request):
    items = request.session.get("cart", {})
    if request.method != "POST":
        return render(request, "store/cart.html", {"items": items, "form": OrderForm()})
    item = get_object_or_404(Product, slug=request.POST["product"])
    request.session["cart"] = items | {item.slug: int(request.POST["quantity"])}
    messages.success(request, f"{item} is in your cart.")
    return redirect("/cart/")


@login_required
@require_POST
@transaction.atomic
def checkout(request):
    items, form = request.session.get("cart", {}), OrderForm(request.POST)
    products = Product.objects.select_for_update().filter(slug__in=set(items)).order_by("pk")
    if not form.is_valid() or not products or any(p.stock < items[p.slug] for p in products):
        return render(request, "store/cart.html", {"items": items, "form": form, "refused": True}, status=409)
    total = sum(p.price * items[p.slug] for p in products) + SHIPPING
    placed = Order.objects.create(customer=request.user, total=total, **form.cleaned_data)
    Line.objects.bulk_create(Line(order=placed, product=p, quantity=items[p.slug]) for p in products)
    for p in products:
        Product.objects.filter(pk=p.pk).update(stock=F("stock") - items[p.slug])
    del request.session["cart"]
    transaction.on_commit(lambda: tasks.send_receipt.delay(placed.pk))
    return redirect(f"/orders/{placed.pk}/")


@login_required
def orders(request):
    found = request.user.order_set.prefetch_related("lines__product").order_by("-created")
    return render(request, "store/orders.html", {"orders": found})


@login_required
def order(request, pk):
    return render(request, "store/orders.html", {"orders": [get_object_or_404(request.user.order_set, pk=pk)]})


@login_required
@require_POST
@transaction.atomic
def cancel(request, pk):
    placed = get_object_or_404(request.user.order_set.select_for_update(), pk=pk, status="placed")
    for line in placed.lines.order_by("pk"):
        Product.objects.filter(pk=line.product_id).update(stock=F("stock") + line.quantity)
    placed.status = "cancelled"
    placed.save()
    return redirect("/orders/")


def api_products(request):
    return JsonResponse({"products": list(search(request).values("slug", "price", "stock")), "categories": categories()})


@require_http_methods(["PUT"])
@permission_required("store.change_product", raise_exception=True)
def api_stock(request, slug):
    item = get_object_or_404(Product, slug=slug)
    try:
        item.stock = int(json.loads(request.body)["stock"])
    except (KeyError, ValueError):
        return JsonResponse({"error": "stock must be a number"}, status=400)
    item.save(update_fields=["stock"])
    return JsonResponse({"slug": slug, "stock": item.stock})


@require_POST
@permission_required("store.view_order", raise_exception=True)
def api_start_report(request):
    return JsonResponse({"task": tasks.sales_report.delay().id}, status=202)


@permission_required("store.view_order", raise_exception=True)
def api_report(request, task):
    result = AsyncResult(str(task))
    return JsonResponse({"state": result.state, "report": result.result})
